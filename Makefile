PYTHON ?= python3
ARGS ?= algo=cma env=carracing
BIN := .venv/bin
# An activated environment is not needed, but mpiexec and the tests' subprocesses look on PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run install test test-slow bench-install

run: .venv/core
	$(BIN)/python -m rlbench $(ARGS)

install: .venv/test

test: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto --maxprocesses 8

test-slow: .venv/test
	$(BIN)/pytest -m slow

bench-install: .venv/bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each stamp file stands for an install: the core alone, or with the extra of its name.
.venv/core .venv/test .venv/bench: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e ".$(if $(filter core,$(@F)),,[$(@F)])"
	touch $@
