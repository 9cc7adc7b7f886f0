import ast
from pathlib import Path

import scoutrl

LAYERS = [
    "core",
    "envs",
    "planning",
    "exploration",
    "certification",
    "theory",
    "io",
    "api",
    "experiments",
    "report",
    "cli",
]


def test_imports_point_back_along_the_flow():
    root, against = Path(scoutrl.__file__).parent, []
    assert {folder.parent.name for folder in root.glob("*/__init__.py")} == set(LAYERS)
    for path in root.glob("*/**/*.py"):
        later = LAYERS[LAYERS.index(path.relative_to(root).parts[0]) + 1 :]
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom) and any(node.module.startswith(f"scoutrl.{name}") for name in later):
                against.append(f"{path.relative_to(root)} imports {node.module}")
    assert not against
