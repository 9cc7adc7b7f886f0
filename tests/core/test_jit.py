import subprocess
import sys

KERNEL = "from scoutrl.core.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_the_cache_serves_a_second_run_and_notices_an_edit_to_a_callee(tmp_path):
    def run():
        line = [sys.executable, "-c", "import caller; print(caller.outer())"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
        return int(done.stdout), "compiling" in done.stderr

    (tmp_path / "caller.py").write_text(KERNEL.format("from callee import inner", "outer", "inner() + 1"))
    (tmp_path / "callee.py").write_text(KERNEL.format("", "inner", "1"))
    assert [run(), run()] == [(2, True), (2, False)]
    (tmp_path / "callee.py").write_text(KERNEL.format("", "inner", "41"))
    assert run() == (42, True)
