PYTHON ?= python3
BIN := .venv/bin
# pytest's worker processes. Some tests start Ray, so more than a few gain nothing.
JOBS ?= 2

.PHONY: install demo test test-cluster test-gpu lint

install: .venv/installed

demo: install
	$(BIN)/seedwise run demo

test: .venv/installed-dev
	$(BIN)/pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder --durations 10

test-cluster: .venv/installed-dev
	$(BIN)/pytest -m cluster

test-gpu: .venv/installed-dev
	$(BIN)/pytest -m gpu

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
