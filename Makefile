PYTHON ?= python3
VENV ?= .venv
# A command to run everything that opens DDS under, such as one that makes a network namespace.
SANDBOX ?=

BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.lock

.PHONY: demo test check bench bench-stop bench-soak mutants packaging lock

demo: $(VENV)/.demo
	$(BIN)/srb real_agent gen --env waypoint_navigation env.robot=leo_rover --hardware ros_cmd_vel ros_tf ros_mw
	$(BIN)/srb real_agent gen --env waypoint_navigation --check
	PATH="$(abspath $(BIN)):$$PATH" $(SANDBOX) srb real_agent rehearse --spec waypoint_navigation
	@echo "To use srb in this shell: . $(BIN)/activate"

test: $(VENV)/.dev
	$(SANDBOX) $(BIN)/pytest

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/srb real_agent gen --env waypoint_navigation --check

bench: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.loop

bench-stop: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.stop

bench-soak: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.soak

mutants: $(VENV)/.dev
	$(BIN)/python scripts/mutate_gate.py

packaging: $(VENV)/.dev
	SANDBOX="$(abspath $(SANDBOX))" scripts/check_packaging.sh $(abspath $(BIN))/python

lock: $(VENV)/.dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[ros,sim]'
	touch $@

$(VENV)/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@
