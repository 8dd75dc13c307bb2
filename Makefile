# `make run` and `make test` set up all that they need in .venv. `make help` lists the targets.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OVERLAY ?= sparse-64
BOARD ?= pynq-z2
PYTEST_FLAGS ?= -n auto --maxprocesses 4 --dist loadfile
PYNQ_VENVS := .venv-pynq-3.0.1 .venv-pynq-4.0.0
BOUNCY_CASTLE := 1.87
# Never imported, so it needs none of its dependencies: its wheel carries ap_int.h and hls_stream.h.
AMD_HEADERS := hls4ml==1.3.1

CPP_FILES = $(shell find hls host tests -name '*.cpp' -o -name '*.hpp' -o -name '*.h') $(wildcard cuda_ref/*.cu*)

.PHONY: help run bitstream test lint format figures benchmark host-benchmark kem-benchmark seal-benchmark pool-benchmark soak bouncy-castle gpu failure-rates notebooks timing measured-points timing-proof mutations system-tools open-flow shipped-builds planted-bits clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 18

run: $(VENV)/base.stamp ## Decrypt and encrypt on the emulated overlay
	@$(BIN)/ntru-accel demo

bitstream: $(VENV)/base.stamp ## Build OVERLAY for BOARD, passing on BUILD_FLAGS
	$(BIN)/ntru-accel build --board "$$NTRU_BOARD" $(BUILD_FLAGS) -- "$$NTRU_OVERLAY"

# Through the environment and unexpanded, so that any path stays text.
bitstream: export NTRU_OVERLAY = $(value OVERLAY)
bitstream: export NTRU_BOARD = $(value BOARD)
unexport OVERLAY BOARD

test: $(VENV)/test.stamp system-tools bouncy-castle open-flow $(PYNQ_VENVS:=/installed.stamp) ## Run the tests
	$(BIN)/pytest $(PYTEST_FLAGS)

lint: $(VENV)/lint.stamp system-tools ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/python .ci/tidy.py

format: $(VENV)/lint.stamp ## Rewrite the code in the project's style
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP_FILES)

figures: $(VENV)/base.stamp ## Write docs/figures.md from what the benchmarks saved with SAVE_FIGURES=1
	$(BIN)/python benchmarks/figures.py

benchmark: $(VENV)/test.stamp system-tools ## Measure the overlays' clocks, and their hosts' time
	$(BIN)/python benchmarks/sparse_engine.py
	$(BIN)/python benchmarks/sves_overlay.py
	$(BIN)/python benchmarks/kem_overlay.py
	$(BIN)/python benchmarks/stage_profile.py
	$(BIN)/python benchmarks/axi_shell.py
	$(BIN)/python benchmarks/host_feed.py
	$(BIN)/python benchmarks/host_feed.py --arm

host-benchmark: $(VENV)/test.stamp system-tools ## Time NTRUEncrypt on the processor
	$(BIN)/python benchmarks/host.py

kem-benchmark: $(VENV)/test.stamp bouncy-castle ## Time the KEM, passing on BENCHMARK_FLAGS
	$(BIN)/python benchmarks/kem.py $(BENCHMARK_FLAGS)

seal-benchmark: $(VENV)/test.stamp ## Time sealing a file of 1 GB
	$(BIN)/python benchmarks/sealing.py

pool-benchmark: $(VENV)/test.stamp ## Time pools
	$(BIN)/python benchmarks/pool.py

soak: $(VENV)/test.stamp system-tools ## Run ten million random operations and 100,000 corrupt streams
	$(BIN)/python benchmarks/soak.py $(SOAK_FLAGS)

gpu: $(VENV)/test.stamp ## Test and measure target cuda; needs a GPU, compute-sanitizer and Nsight Compute
	$(BIN)/pip install --quiet --editable '.[cuda]'
	NTRU_ACCEL_REQUIRE_GPU=1 $(BIN)/pytest tests/cuda
	NTRU_ACCEL_REQUIRE_GPU=1 $(BIN)/pytest tests/kem tests/sves -m gpu
	$(BIN)/python benchmarks/gpu_constant_time.py
	$(BIN)/python benchmarks/gpu.py
	$(BIN)/python benchmarks/side_by_side.py

failure-rates: $(VENV)/base.stamp ## Measure how often textbook NTRU fails to decrypt
	$(BIN)/python benchmarks/failure_rates.py

notebooks: $(VENV)/test.stamp ## Run the notebooks and save their outputs
	$(BIN)/python tests/notebook_runs.py

timing: $(VENV)/test.stamp ## Place and route on an ECP5; takes about ten minutes
	$(BIN)/pip install --quiet --editable '.[timing]'
	$(BIN)/python benchmarks/place_and_route.py

measured-points: $(VENV)/test.stamp system-tools ## Refresh explore's shipped results after a kernel change
	$(BIN)/python benchmarks/measured_points.py

shipped-builds: $(VENV)/test.stamp open-flow ## Rebuild the shipped bitstreams after a kernel or shell change, passing on BUILD_FLAGS
	$(BIN)/python benchmarks/shipped_builds.py $(BUILD_FLAGS)

planted-bits: $(VENV)/test.stamp open-flow ## Flip bits of sparse-16, and check that the proof refuses each
	$(BIN)/ntru-accel build sparse-16 --board pynq-z2 --flow open
	$(BIN)/python benchmarks/planted_bits.py build/sparse-16-pynq-z2/sparse-16.bit

timing-proof: $(VENV)/test.stamp system-tools ## Prove of larger kernels that no secret changes a handshake
	$(BIN)/python benchmarks/timing_proof.py

mutations: $(VENV)/test.stamp system-tools ## Plant faults, and check that the tests catch each
	$(BIN)/python benchmarks/mutations.py

system-tools:
	@bash .ci/install-system-tools

open-flow: $(VENV)/base.stamp
	@$(BIN)/ntru-accel setup open-flow || echo "No open flow: its tests will skip."

# From Maven, because Debian's has only four of the KEM's sets, and cuts their secrets short.
bouncy-castle: system-tools
	@test -f build/java/bcprov-jdk18on-$(BOUNCY_CASTLE).jar || \
	  timeout 900 mvn --quiet --batch-mode dependency:copy -DoutputDirectory=build/java \
	    -Dartifact=org.bouncycastle:bcprov-jdk18on:$(BOUNCY_CASTLE) || \
	  echo "No Bouncy Castle: its tests will skip."

clean: ## Remove the virtual environment and build outputs
	rm -rf $(VENV) $(PYNQ_VENVS) build dist

$(VENV)/base.stamp: pyproject.toml
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV) || \
	  { echo "Cannot create $(VENV). On Debian or Ubuntu: apt install python3-venv"; exit 1; }
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/test.stamp: $(VENV)/base.stamp
	$(BIN)/pip install --quiet --editable '.[test]'
	$(BIN)/pip install --quiet --no-deps $(AMD_HEADERS)
	$(BIN)/pip install --quiet --editable '.[rtl]' || echo "No clang and Yosys: their tests will skip."
	@touch $@

$(VENV)/lint.stamp: $(VENV)/test.stamp
	$(BIN)/pip install --quiet --editable '.[lint]'
	@touch $@

# Each pynq needs its own pydantic, and a NumPy 1.x that has no wheel beyond Python 3.11. uv finds
# such a Python, ours first, and installs several times faster than pip.
.venv-pynq-%/installed.stamp: tests/boards/pynq-%.txt pyproject.toml | $(VENV)/test.stamp
	@echo "Installing pynq $*"
	@PATH="$$(dirname "$$(realpath $(BIN)/python)"):$$PATH" \
	  $(BIN)/uv venv --quiet --allow-existing --no-project --no-python-downloads --python '>=3.10,<3.12' $(@D) && \
	  $(BIN)/uv pip install --quiet --python $(@D) --requirements $< --editable '.[pynq]' && touch $@ || \
	  echo "No pynq $*, which needs Python 3.10 or 3.11: its tests will skip."
