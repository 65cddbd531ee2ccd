PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint wheel lowest

demo: .venv/product
	$(BIN)/neurosym compare families

test: .venv/tools
	$(BIN)/pytest -q --numprocesses auto --dist loadfile

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/tools
	$(BIN)/python .ci/check_wheel.py

lowest: .venv/tools
	$(BIN)/python .ci/check_wheel.py --lowest

.venv/product: constraints.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/tools: .venv/product
	$(INSTALL) ".[cluster,rdf,dev]"
	touch $@
