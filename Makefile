PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint docs calibration speed

demo: $(VENV)/installed
	$(BIN)/agesift demo --out agesift-demo

# Each worker's BLAS would otherwise take every core.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

test: $(VENV)/installed-dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/installed-dev
	$(PYTEST) -m slow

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
