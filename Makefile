PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs calibration speed

demo: $(VENV)/installed
	$(BIN)/agesift demo --out agesift-demo

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning docs site
	$(BIN)/pytest --quiet docs

calibration: $(VENV)/installed
	status=0; for script in benchmarks/calibrate_*.py; do $(BIN)/python $$script || status=1; done; exit $$status

speed: $(VENV)/installed-dev
	for script in benchmarks/speed_*.py; do $(BIN)/python $$script || exit 1; done

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
