import subprocess
import sys

import pytest

from scoutrl import ScoutError
from scoutrl.core.shipping import dumps
from scoutrl.io.importing import import_object


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_local_code_runs_where_its_files_are_absent(tmp_path):
    (tmp_path / "plant").mkdir()
    (tmp_path / "plant/__init__.py").write_text("")
    (tmp_path / "plant/parts.py").write_text("def size(): return 7")
    (tmp_path / "plant/sim.py").write_text("from plant import parts\ndef make(): return parts.size()")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)())"
    sent = dumps(import_object("plant.sim:make"))
    assert subprocess.check_output([sys.executable, "-I", "-c", code], input=sent) == b"7\n"


def test_a_file_does_not_displace_a_module_of_its_name(tmp_path):
    (tmp_path / "json.py").write_text("class Plant: size = 3")
    assert import_object("json.py:Plant.size") == 3
    assert import_object("json.py:Plant") is import_object("json.py:Plant")
    assert hasattr(sys.modules["json"], "dumps")


@pytest.mark.parametrize(
    ("reference", "message"),
    [("math", "expected"), ("math:x", "nothing named"), ("gone.py:x", "gone.py"), ("bad.py:x", "ZeroDivisionError")],
)
def test_mistakes_are_named(reference, message, tmp_path):
    (tmp_path / "bad.py").write_text("1 / 0")
    with pytest.raises(ScoutError, match=message):
        import_object(reference)
