import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

import scoutrl as sr
from scoutrl.experiments.fingerprint import fingerprint

SOURCE = """
import functools
import numpy as np

SCALE = 2
TABLE = np.zeros(2000)

@functools.cache
def helper(x):
    return x + 1

class Base:
    @property
    def rate(self):
        return 0.5

    @staticmethod
    def floor():
        return 10

class Method(Base):
    kinds = {"a", "b"}

    def run(self, x, offset=3):
        import far_helper
        return [helper(i) * SCALE + TABLE[i] + far_helper.shift() for i in range(x)]
"""


def closure_over(value):
    return lambda: value


def digest_of(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return fingerprint(namespace["Method"]())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE = 2", "SCALE = 2.0"),
        ("np.zeros(2000)", "np.eye(2000)[1000]"),
        ("x + 1", "x - 1"),
        ("0.5", "0.6"),
        ("return 10", "return 11"),
        ('"b"', '"c"'),
        ("offset=3", "offset=4"),
        ("range(x)", "range(x + 1)"),
    ],
)
def test_an_edit_to_anything_that_the_code_uses_shows(old, new):
    assert digest_of(SOURCE) != digest_of(SOURCE.replace(old, new))


def test_comments_and_unused_code_do_not_show():
    assert digest_of(SOURCE) == digest_of("# a comment\nUNUSED = 1\n" + SOURCE)


def test_a_module_imported_inside_a_function_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for shift in (1, 22):
        (tmp_path / "far_helper.py").write_text(f"def shift():\n    return {shift}\n")
        importlib.invalidate_caches()
        digests.add(digest_of(SOURCE))
        del sys.modules["far_helper"]
    assert len(digests) == 2


def test_look_alikes_differ():
    loop = []
    loop.append(loop)
    values = [1, 1.0, True, "1", b"1", (1,), [1], [[1], 2], [[1, 2]], {1: 2}, {2: 1}, np.ones(1), np.ones((1, 1)), loop]
    values += [np.float32(1), np.float32(2), np.sin, np.cos, np.mean, np.median, range(3), range(4)]
    values += map(closure_over, (1, 2))
    assert len(set(map(fingerprint, values))) == len(values)


def test_a_model_counts_by_content_whatever_it_has_cached():
    used = sr.envs.river_swim()
    assert used.n_outcomes == 12 and used.states.find(3) == 3
    assert fingerprint(used) == fingerprint(sr.envs.river_swim())
    assert fingerprint(used) != fingerprint(sr.envs.river_swim(back=0.050001))


def test_another_process_finds_the_same_digest():
    code = f"exec({SOURCE!r}); from scoutrl.experiments.fingerprint import fingerprint; print(fingerprint(Method()))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "5"}, text=True)
    assert printed.strip() == digest_of(SOURCE)
