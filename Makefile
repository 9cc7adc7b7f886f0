# Each target makes its own virtual environment.
PYTHON ?= python3

.PHONY: demo test bench wheel

demo: .venv-demo/ready
	.venv-demo/bin/scoutrl demo

test: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest -q -n 2

bench: .venv/ready .venv-rlberry/ready .venv-quantecon/ready
	.venv/bin/python -m benchmarks.speed $(ONLY)

# Build the wheel, and run the demo from it in a clean environment outside the checkout.
wheel: .venv/ready
	rm -rf dist && .venv/bin/python -m build --wheel
	place=$$(mktemp -d) && trap 'rm -rf "$$place"' EXIT && cd "$$place" && $(PYTHON) -m venv venv \
		&& venv/bin/pip install -q --no-compile "$(CURDIR)"/dist/*.whl && venv/bin/scoutrl demo --episodes 2000

.venv/ready: INSTALL = -c constraints.txt -e '.[dev]'
.venv-demo/ready: INSTALL = -c constraints.txt -e .
.venv/ready .venv-demo/ready: pyproject.toml constraints.txt
.venv-rlberry/ready: INSTALL = --no-deps -r benchmarks/peers/rlberry.txt
.venv-quantecon/ready: INSTALL = -r benchmarks/peers/quantecon.txt

%/ready:
	$(PYTHON) -m venv $*
	$*/bin/pip install -q $(INSTALL)
	touch $@
