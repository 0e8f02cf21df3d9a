# Each target makes its own environment, so Python 3.11 or later and make are all that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-python test-typescript test-real test-editors torture bench lint schema

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-tools: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[test,lint]'
	touch $@

protocol/typescript/node_modules: protocol/typescript/package-lock.json
	cd protocol/typescript && npm ci --no-audit --no-fund
	touch $@

demo: $(VENV)/.installed
	@$(BIN)/python examples/demo.py

test: test-python test-typescript

test-python: $(VENV)/.installed-tools
	$(BIN)/python -m pytest -q -n auto

test-typescript: $(VENV)/.installed-tools
ifneq ($(shell command -v npm)$(CI),)
	$(MAKE) protocol/typescript/node_modules
	cd protocol/typescript && npm test
else
	@echo "SKIPPED: the TypeScript tests need Node 20 or later, and npm is not on PATH."
endif

# All ten agents, or some: make test-real AGENTS=claude,pi
test-real: $(VENV)/.installed-tools
	$(BIN)/python -m tests.real.install --agents='$(AGENTS)'
	$(BIN)/python -m pytest -q tests/real --agents='$(AGENTS)' $(ARGS)

# The real Zed, with screenshots: make test-editors ARGS=--reopens=10
test-editors: $(VENV)/.installed-tools
	$(BIN)/python -m tests.editors.install
	$(BIN)/python -m pytest -q tests/editors $(ARGS)

torture: $(VENV)/.installed-tools
	$(BIN)/python -m tests.torture $(ARGS)

bench: $(VENV)/.installed-tools
	$(BIN)/python -m tests.benchmarks $(ARGS)

lint: $(VENV)/.installed-tools protocol/typescript/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd protocol/typescript && npm run lint

schema: $(VENV)/.installed-tools protocol/typescript/node_modules
	$(BIN)/python protocol/generate_schema.py
	cd protocol/typescript && npm run generate
