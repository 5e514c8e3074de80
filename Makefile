PYTHON ?= python3
VENV ?= .venv
# A command to run everything that opens DDS under, such as one that makes a network namespace.
SANDBOX ?=

# Most tests wait on a robot in real time, so more of them than cores can run at once.
JOBS ?= 3
# SRB 0.1.0 runs only on this version.
PYTHON_3_12 ?= python3.12

# As in an installed copy. Without bytecode, every process that a test or a benchmark starts compiles srb anew.
unexport PYTHONDONTWRITEBYTECODE

SRB_ENV := build/srb-0.1.0
FORMATS_ENV := build/formats
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.lock

.PHONY: demo test test-srb test-formats check bench bench-cloning bench-collect bench-commands bench-network bench-depth bench-fine-tuning bench-inference bench-learning bench-legs bench-legs-stop bench-locomotion bench-recovery bench-robustness bench-stop bench-teleop bench-soak bench-scale bench-errors mutants packaging lock

demo: $(VENV)/.demo
	$(BIN)/srb real_agent gen --env waypoint_navigation env.robot=leo_rover --hardware ros_cmd_vel ros_tf ros_mw
	$(BIN)/srb real_agent gen --env waypoint_navigation --check
	PATH="$(abspath $(BIN)):$$PATH" $(SANDBOX) srb real_agent rehearse --spec waypoint_navigation
	@echo "To use srb in this shell: . $(BIN)/activate"

test: $(VENV)/.dev
	$(SANDBOX) $(BIN)/pytest --numprocesses $(JOBS)

test-srb: $(VENV)/.dev $(SRB_ENV)/.installed
	SRB_PYTHON="$(abspath $(SRB_ENV))/bin/python" $(SANDBOX) $(BIN)/pytest --override-ini addopts= tests/with_srb

test-formats: $(FORMATS_ENV)/.installed
	$(SANDBOX) $(FORMATS_ENV)/bin/pytest --override-ini addopts= --confcutdir tests/with_formats tests/with_formats

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/srb real_agent gen --env ALL --check

bench: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.loop

bench-collect: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.collect

bench-depth: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.depth

bench-cloning: $(VENV)/.dev $(FORMATS_ENV)/.installed
	$(SANDBOX) $(BIN)/python -m benchmarks.cloning

bench-fine-tuning: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.fine_tuning

bench-inference: $(VENV)/.dev
	$(BIN)/python -m benchmarks.inference

bench-learning: $(VENV)/.dev
	$(BIN)/python -m benchmarks.learning

bench-legs: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.legs

bench-legs-stop: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.legs_stop

bench-commands: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.commands

bench-network: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.network

bench-robustness: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.robustness

bench-recovery: $(VENV)/.dev
	$(BIN)/python -m benchmarks.recovery recovery scripted zero
	$(BIN)/python -m benchmarks.recovery recovery_go1 --robot go1
	$(BIN)/python -m benchmarks.recovery --ablate 4000000 --shapes hulls
	$(SANDBOX) $(BIN)/python -m benchmarks.supervisor

bench-locomotion: $(VENV)/.dev
	$(BIN)/python -m benchmarks.batch_speed
	$(SANDBOX) $(BIN)/python -m benchmarks.locomotion rehearsals
	$(BIN)/python -m benchmarks.locomotion ablation

bench-stop: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.stop

bench-teleop: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.teleop

bench-soak: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.soak

bench-scale: $(VENV)/.dev
	$(SANDBOX) $(BIN)/python -m benchmarks.scale

bench-errors: $(VENV)/.dev
	$(BIN)/python -m benchmarks.error_rates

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

# Only what its validation imports; its simulator is gigabytes.
$(SRB_ENV)/.installed:
	$(PYTHON_3_12) -m venv $(SRB_ENV)
	$(SRB_ENV)/bin/pip install --quiet filelock gymnasium jinja2 numpy omegaconf orjson psutil pydantic pyyaml requests
	$(SRB_ENV)/bin/pip install --quiet --no-deps srb==0.1.0
	touch $@

# LeRobot needs Python 3.12 and torchvision, whose build on PyPI brings gigabytes of CUDA.
$(FORMATS_ENV)/.installed: pyproject.toml
	test -d $(FORMATS_ENV) || micromamba create --yes --quiet --prefix $(abspath $(FORMATS_ENV)) --channel conda-forge \
		python=3.12 pip pytorch-cpu=2.13 'torchvision=0.28=cpu*'
	$(FORMATS_ENV)/bin/pip install --quiet --editable '.[lerobot,minari]' pytest pytest-timeout \
		imageio matplotlib onnx onnxscript psutil six termcolor tqdm
	$(FORMATS_ENV)/bin/pip install --quiet --no-deps robomimic==0.3.0
	touch $@
