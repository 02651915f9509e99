# Each target first installs and builds what it needs. ARGS goes to the program that a target runs.
PYTHON ?= python3
VENV := .venv/bin
# Packages are installed without bytecode. Unless Python may keep it, each process of the tests
# spends seconds on compiling torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long conformance sweep libraries manual mlir oclgrind offline machine-code subgroups sanitize fuzz soak lint format bench wheel setup

demo: setup
	$(VENV)/python examples/demo.py $(ARGS)

test: setup
	tools/setup/system.sh test
	tools/test.sh $(ARGS)

test-long: setup
	tools/setup/system.sh test
	tools/test.sh --long

conformance: setup
	$(VENV)/pip install --quiet --group architectures
	$(VENV)/python tests/conformance/run.py --table docs/operators.md $(ARGS)

sweep: setup
	$(VENV)/pip install --quiet --group architectures
	$(VENV)/python tests/sweep/run.py $(ARGS)

libraries: setup
	$(VENV)/pip install --quiet --group libraries
	$(VENV)/python -m pytest tests/libraries $(ARGS)

manual: setup
	$(VENV)/pip install --quiet --group libraries
	$(VENV)/python -m pytest tests/manual $(ARGS)

mlir: setup
	$(VENV)/pip install --quiet --group mlir
	$(VENV)/python benchmarks/mlir_modules.py $(ARGS)

oclgrind: setup
	tools/setup/system.sh test
	$(VENV)/python -m pytest -p no:cacheprovider -n 2 tests/oclgrind $(ARGS)

offline: setup
	tools/setup/system.sh offline
	$(VENV)/python tests/offline/run.py $(ARGS)

machine-code: setup
	tools/setup/system.sh offline
	$(VENV)/python tests/offline/machine_code.py $(ARGS)

subgroups: setup
	tools/subgroups.sh $(ARGS)

sanitize:
	tools/setup/system.sh build
	tools/setup/system.sh sanitize
	tools/sanitize.sh $(ARGS)

fuzz:
	FUZZ_ROUNDS=60000 GTEST_FILTER='MlirFuzzing.*' $(MAKE) sanitize ARGS=address,undefined

soak: setup
	SOAK_STEPS=10000 $(VENV)/python -m pytest -s tests/python/robustness/test_long_runs.py

lint: setup
	tools/setup/system.sh lint
	tools/lint.sh

format: setup
	tools/setup/system.sh lint
	tools/lint.sh --fix

bench: setup
	$(VENV)/pip install --quiet --group architectures
	$(VENV)/python benchmarks/run.py $(ARGS)
ifeq ($(ARGS),)
	$(VENV)/pip install --quiet accelerate
	for mix in q4_0 q4_k_m; do $(VENV)/python benchmarks/language_model.py --mix $$mix || exit; done
endif

# It needs no installed torch, and so has an environment of its own.
wheel:
	PYTHON=$(PYTHON) tools/setup/system.sh compile
	$(PYTHON) -m venv build/wheel/venv
	build/wheel/venv/bin/pip install --quiet --upgrade 'pip>=25.1'
	build/wheel/venv/bin/pip install --quiet --group wheel
	PATH="$(CURDIR)/build/wheel/venv/bin:$$PATH" python tools/build/make_wheel.py $(ARGS)

setup:
	PYTHON=$(PYTHON) tools/setup/system.sh build
	PYTHON=$(PYTHON) tools/setup/python.sh
