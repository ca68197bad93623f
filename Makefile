PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Path-based, so that no import hook slows the start of every Python process, hooks included.
EDITABLE := --config-settings editable_mode=compat --editable

.PHONY: setup run demo test lint bench

setup: .venv/.run

.venv/.run: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Interverse needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) $(EDITABLE) .
	touch $@

.venv/.test: .venv/.run
	$(PIP) $(EDITABLE) '.[test,postgres,notify]'
	touch $@

.venv/.lint: .venv/.test
	$(PIP) $(EDITABLE) '.[lint]'
	touch $@

run: .venv/.run
	$(BIN)/python manage.py serve --port $(PORT)

demo: .venv/.run
	$(BIN)/python manage.py demo

test: .venv/.test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow" $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	home=$$(mktemp -d) && env -i HOME="$$home" $(BIN)/mypy; status=$$?; rm -rf "$$home"; exit $$status
	$(BIN)/lint-imports

bench: .venv/.test
	$(BIN)/python -m tests.benchmarks $(ARGS)
