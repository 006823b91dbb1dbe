# `make demo` and `make test` each set up .venv first. Neither needs a key, a server or PyTorch.

PYTHON ?= python3
BIN := .venv/bin
QUESTION ?= Why did the oysters of Marlhaven disappear?

.PHONY: demo test quick lint

demo: .venv/.demo
	$(BIN)/python examples/build_sample.py build/sample-library
	$(BIN)/alexandria ingest build/sample-library --library build/demo
	$(BIN)/alexandria ask "$(QUESTION)" --library build/demo --max-tokens 2000

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(PYTEST_ARGS)

quick:
	$(MAKE) test PYTEST_ARGS='-m "not slow"'

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,eval,ui,mcp,dask]'
	touch $@ .venv/.demo
