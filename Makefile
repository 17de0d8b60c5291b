PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# Must match requires-python in pyproject.toml.
MIN_PYTHON := 3.11
CHECK_VERSION := -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(MIN_PYTHON)".split("."))))'
VENV_IS_USABLE := $(shell ($(BIN)/python $(CHECK_VERSION) && $(BIN)/pip --version) >/dev/null 2>&1 && echo yes)

# PYTHON must not resolve to the interpreter of the .venv that it replaces.
export PATH_WITHOUT_VENV := $(subst $(CURDIR)/$(BIN):,,$(PATH))
BASE_PYTHON := PATH="$$PATH_WITHOUT_VENV" $(PYTHON)

# Tests start `ray` and `g2t` by name.
export PATH := $(CURDIR)/$(BIN):$(PATH)

# The drills' clusters listen on every interface. In here there is only loopback, and no process
# outlives the command.
ISOLATED := unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
	sh -ec 'ip link set lo up; "$$@"; exit' sh

.PHONY: run test pytest lint drill rehearsal bench install

run: $(INSTALLED)
	$(BIN)/g2t sweep dgp

test: lint pytest

pytest: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

drill: $(INSTALLED)
	$(ISOLATED) $(BIN)/pytest tests/fault_injection -v -m 'not rehearsal' $(OPTIONS)

rehearsal: $(INSTALLED)
	$(BIN)/python -c 'import g2t_platform, g2t_core.models.pretrained as p; p.find_backbone("google-t5/t5-small")'
	$(ISOLATED) $(BIN)/pytest tests/fault_injection -s -m rehearsal --real-servers $(OPTIONS)

bench: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint infra/constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.sweep
	$(BIN)/python -m benchmarks.inexact
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.width

install: $(INSTALLED)

ifndef VENV_IS_USABLE
.PHONY: $(INSTALLED)
endif

$(INSTALLED): pyproject.toml infra/constraints.txt
ifndef VENV_IS_USABLE
	@$(BASE_PYTHON) $(CHECK_VERSION) 2>/dev/null || { \
		echo "g2t needs Python $(MIN_PYTHON) or later, but $(PYTHON) --version gives: $$($(BASE_PYTHON) --version 2>&1)"; \
		echo "Choose another interpreter, for example: make PYTHON=python$(MIN_PYTHON) $(MAKECMDGOALS)"; \
		exit 1; } >&2
	@test ! -e .venv || echo "Rebuilding .venv: its Python is older than $(MIN_PYTHON), or its python or pip does not run." >&2
	rm -rf .venv
	$(BASE_PYTHON) -m venv .venv
endif
	$(BIN)/pip install --quiet --constraint infra/constraints.txt --editable '.[dev]'
	touch $@
