# `make run` and `make test` set up all that they need in .venv. `make help` lists the targets.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST_FLAGS ?= -n auto --maxprocesses 4 --dist loadfile

CPP_FILES = $(shell find hls tests -name '*.cpp' -o -name '*.hpp' -o -name '*.h')

.PHONY: help run test lint format benchmark timing system-tools clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

run: $(VENV)/base.stamp ## Decrypt and encrypt on the emulated overlay
	@$(BIN)/ntru-accel demo

test: $(VENV)/test.stamp system-tools ## Run the tests
	$(BIN)/pytest $(PYTEST_FLAGS)

lint: $(VENV)/lint.stamp ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/python .ci/tidy.py

format: $(VENV)/lint.stamp ## Rewrite the code in the project's style
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP_FILES)

benchmark: $(VENV)/test.stamp system-tools ## Measure the figures in docs/performance.md
	$(BIN)/python tests/benchmarks/sparse_engine.py

timing: $(VENV)/test.stamp ## Place and route on an ECP5; takes about ten minutes
	$(BIN)/pip install --quiet --editable '.[timing]'
	$(BIN)/python tests/benchmarks/place_and_route.py

system-tools:
	@bash .ci/install-system-tools

clean: ## Remove the virtual environment and build outputs
	rm -rf $(VENV) build dist

$(VENV)/base.stamp: pyproject.toml
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV) || \
	  { echo "Cannot create $(VENV). On Debian or Ubuntu: apt install python3-venv"; exit 1; }
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/test.stamp: $(VENV)/base.stamp
	$(BIN)/pip install --quiet --editable '.[test]'
	$(BIN)/pip install --quiet --editable '.[rtl]' || echo "No clang and Yosys: their tests will skip."
	@touch $@

$(VENV)/lint.stamp: $(VENV)/test.stamp
	$(BIN)/pip install --quiet --editable '.[lint]'
	@touch $@
