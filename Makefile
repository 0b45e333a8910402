PYTHON ?= python3
ARGS ?= algo=cma env=carracing
BENCH ?= evolution carracing physics gradient own_loss atari vector_env hebbian launchers
BIN := .venv/bin
# An activated environment is not needed, but mpiexec and the tests' subprocesses look on PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

CLUSTER := .venv/cluster
CLUSTER_PACKAGES := slurmctld slurmd slurm-client munge openmpi-bin libpmix-dev iproute2 \
	vde-switch vde-wirefilter python3-venv

.PHONY: run install docs test types test-quick test-slow test-cluster as-root bench bench-install

run: .venv/core
	$(BIN)/python -m rlbench $(ARGS)

install: .venv/test

docs: .venv/docs
	$(BIN)/python -m website

test: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(MAKE) --no-print-directory --jobs 2 types test-quick

types: .venv/test
	$(BIN)/mypy

# Bytecode is written first, for the tests' many processes to share even where Python writes none.
# With worksteal, a file's tests mostly stay in one process, and share its workers and fixtures.
test-quick: .venv/test
	$(BIN)/python -m compileall -q rlbench tests
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

test-slow: .venv/test
	$(BIN)/pytest -m slow -n auto --maxprocesses 8 --dist worksteal

test-cluster: $(CLUSTER)/installed | as-root
	$(CLUSTER)/bin/python tests/cluster/hosts.py python -m pytest -m cluster tests/cluster

as-root:
	@[ "$$(id -u)" = 0 ] || { echo "This needs root, for Debian's packages and for namespaces."; exit 1; }

# An environment of its own: on Debian's Python, which any user can run, and without MPICH's wheel.
# It borrows the packages of .venv, if that has the same Python.
$(CLUSTER)/installed: pyproject.toml constraints.txt | as-root
	apt-get update
	DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(CLUSTER_PACKAGES)
	/usr/bin/python3 -m venv $(CLUSTER)
	cd $(CLUSTER)/lib/python3* && echo "../../../../lib/$${PWD##*/}/site-packages" > site-packages/borrowed.pth
	$(CLUSTER)/bin/python -m pip install -c constraints.txt -e ".[cluster-test]"
	touch $@

bench-install: .venv/bench

bench: .venv/bench
	for run in 1 2 3; do for name in $(BENCH); do \
		RUN=$$run $(BIN)/python -m experiments.speed.$$name || exit; done; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each stamp file stands for an install: the core alone, or with the extra of its name.
.venv/core .venv/docs .venv/test .venv/bench: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e ".$(if $(filter core,$(@F)),,[$(@F)])"
	touch $@
