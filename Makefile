# Each target makes its own environment, so Python 3.11 or later and make are all that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export ADAPTER_BIN := $(BIN)
CODE_SERVER_VERSION := 4.114.0
export CODE_SERVER := $(abspath .cache/editors/code-server-$(CODE_SERVER_VERSION))

.PHONY: demo test test-python test-typescript test-real test-editors test-windows test-vscode vscode vscode-demo torture bench-vscode bench lint schema

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-tools: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[test,lint]'
	touch $@

%/node_modules: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
	touch $@

$(CODE_SERVER)/bin/code-server:
	micromamba create -y -q -p $(CODE_SERVER) -c conda-forge code-server=$(CODE_SERVER_VERSION)

demo: $(VENV)/.installed
	@$(BIN)/python examples/demo.py

HAS_NPM := $(shell command -v npm)$(CI)

test: $(VENV)/.installed-tools $(if $(HAS_NPM),protocol/typescript/node_modules)
	$(MAKE) -j2 test-python test-typescript

test-python: $(VENV)/.installed-tools
	$(BIN)/python -m pytest -q -n auto --dist worksteal --in-memory $(ARGS)

test-typescript: $(VENV)/.installed-tools
ifneq ($(HAS_NPM),)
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

vscode: editors/vscode/node_modules
	cd editors/vscode && npm run package

vscode-demo: $(VENV)/.installed vscode $(CODE_SERVER)/bin/code-server
	@cd editors/vscode && npm run --silent demo

# The extension in code-server and Chromium. One file: make test-vscode ARGS=sessions
test-vscode: $(VENV)/.installed-tools vscode $(CODE_SERVER)/bin/code-server
	cd editors/vscode && npx vitest run $(ARGS)

# Windows CPython under Wine: make test-windows ARGS='-m short'
test-windows: $(VENV)/.installed-tools
	$(BIN)/python -m tests.windows.wine -m pytest -q --confcutdir=tests/windows --timeout=900 \
		tests/windows $(ARGS)

torture: $(VENV)/.installed-tools
	$(BIN)/python -m tests.torture $(ARGS)

bench-vscode: $(VENV)/.installed-tools vscode $(CODE_SERVER)/bin/code-server
	cd editors/vscode && npx vitest run --config test/bench/vitest.config.ts $(ARGS)

bench: $(VENV)/.installed-tools
	$(BIN)/python -m tests.benchmarks $(ARGS)

lint: $(VENV)/.installed-tools protocol/typescript/node_modules editors/vscode/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for platform in linux darwin win32; do \
		$(BIN)/mypy --platform $$platform --cache-dir .mypy_cache/$$platform || exit; done
	$(BIN)/lint-imports
	cd protocol/typescript && npm run lint
	cd editors/vscode && npm run lint

schema: $(VENV)/.installed-tools protocol/typescript/node_modules
	$(BIN)/python protocol/generate_schema.py
	cd protocol/typescript && npm run generate
