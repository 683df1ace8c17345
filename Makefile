PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench docs

demo: .venv/installed
	$(BIN)/twin run quickstart

# These keep real time, so they get the machine to themselves.
REAL_TIME := tests/emulation/test_real_player.py tests/emulation/test_server.py

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(addprefix --ignore=,$(REAL_TIME))
	$(BIN)/pytest $(REAL_TIME)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.runs
	$(BIN)/python -m benchmarks.engine
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.scale

docs: .venv/installed
	$(BIN)/python -m twin.experiment.scenario.reference > docs/scenario-keys.md

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
