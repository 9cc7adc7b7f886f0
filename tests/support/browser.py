"""Headless Chromium on local files."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
# Headless windows have a least width, so each width is a frame.
HOST = """<!doctype html><meta charset="utf-8"><output></output>{frames}<script>
onload = () => document.querySelector("output").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(frame => ({probe})(frame.contentDocument, frame.contentWindow)));
</script>"""


def chromium(page, *arguments):
    names = ("chromium", "chromium-browser", "google-chrome")
    if (browser := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip("no Chromium on PATH, so the report is not tested in a browser")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        line = [browser, *FLAGS, f"--user-data-dir={profile}", *arguments, page.as_uri()]
        return subprocess.run(line, capture_output=True, check=True, encoding="utf-8", timeout=120).stdout


def probed(pages, widths, probe):
    """What the JavaScript function `probe(document, window)` returns for each page, at each width."""
    frames = "".join(
        f'<iframe width="{width}" height="800" srcdoc="{html.escape(page.read_text("utf-8"))}"></iframe>'
        for page in pages
        for width in widths
    )
    (host := pages[0].with_name("host.html")).write_text(HOST.format(frames=frames, probe=probe), "utf-8")
    return json.loads(html.unescape(re.search("<output>(.*?)</output>", chromium(host, "--dump-dom"))[1]))
