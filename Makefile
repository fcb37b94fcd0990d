# Each target does its own set-up: system packages, a virtual environment and the build.

PYTHON ?= python3
WORKERS ?= 2
SUITE ?= sklearn
BIN := .venv/bin
SYSTEM_PACKAGES := g++ python3-dev python3-venv libvulkan-dev glslang-dev spirv-tools \
	spirv-headers mesa-vulkan-drivers vulkan-validationlayers
WINDOWS := build/windows
WINDOWS_WHEEL_INPUTS := .ci/wheel-windows README.md \
	$(shell find kompute_c shaders -type f ! -name '*.pyc' ! -name '*.so' ! -name kompute-glslang)
BUILD_INPUTS := setup.py pyproject.toml $(shell find csrc -type f)

.PHONY: demo test conformance bench wheel wheel-windows test-windows clean system
.PRECIOUS: .venv/%.installed

demo: .venv/examples.installed
	$(BIN)/python docs/examples/logistic_regression.py

test: .venv/test.installed
	$(BIN)/python -m pytest -n $(WORKERS) $(ARGS)

conformance: .venv/conformance.installed
	PYTHON=$(abspath $(BIN))/python tests/conformance/run $(SUITE) -n $(WORKERS) $(ARGS)

bench: .venv/bench.installed
	$(BIN)/python tests/bench/runtime.py
	$(BIN)/python tests/bench/calls.py
	$(BIN)/python tests/bench/uniforms.py
	$(BIN)/python tests/bench/python_kernels.py $(ARGS)
	$(BIN)/python tests/bench/kernels.py $(ARGS)
	$(BIN)/python tests/bench/programs.py $(ARGS)

wheel: .venv/wheel.installed
	.ci/wheel

wheel-windows: dist/windows/.built
	@ls dist/windows/*.whl

test-windows: dist/windows/.built
	.ci/test-windows -n $(WORKERS) $(ARGS)

clean:
	rm -rf .venv build dist kompute_c/*.so kompute_c/kompute-glslang *.egg-info

system:
	@.ci/install-packages $(SYSTEM_PACKAGES)

$(BIN)/pip: | system
	$(PYTHON) -m venv .venv

# The stem is an extra of pyproject.toml.
.venv/%.installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

$(WINDOWS)/headers.built: .ci/windows-headers
	.ci/windows-headers
	@touch $@

$(WINDOWS)/libraries.built: .ci/windows-libraries $(WINDOWS)/headers.built
	.ci/windows-libraries
	@touch $@

dist/windows/.built: $(WINDOWS)/libraries.built $(BUILD_INPUTS) $(WINDOWS_WHEEL_INPUTS)
	.ci/wheel-windows
	@touch $@
