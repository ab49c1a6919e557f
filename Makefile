PYTHON ?= python3
VENV ?= .venv
DEVICE ?= cpu
JOBS ?= 2
# The git ref that the speed benchmarks compare with.
RELEASE ?= 1a706d3
# The Pythons that `make wheels` builds for: those of JetPack 6 and 7.
PYTHONS ?= 3.10 3.12
BIN := $(VENV)/bin
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
BUILD_INPUTS := pyproject.toml constraints.txt CMakeLists.txt $(wildcard runtime/*.?pp runtime/*/*.?pp export/*.toml)

.PHONY: demo test lint release test-kernels test-neon test-jetson arm-tools wheels model benchmarks

demo: $(VENV)/.robot
	@$(BIN)/pointuq-edge demo

# Containers often switch bytecode off, and then each process that a test starts would compile PyTorch anew.
test: $(VENV)/.dev
	PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$(CURDIR)/build/bytecode OMP_NUM_THREADS=1 \
		$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile

lint: lint-page $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --ignore-missing-imports ros/pointuq_edge_ros/pointuq_edge_ros

# The C++ tests alone. They need cmake.
test-kernels:
	cmake -S . -B build/host -DCMAKE_BUILD_TYPE=Release
	cmake --build build/host
	build/host/test_kernels

# The same on emulated 64-bit Arm.
test-neon: arm-tools
	cmake -S . -B build/arm -DCMAKE_BUILD_TYPE=Release -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static
	cmake --build build/arm
	qemu-aarch64 build/arm/test_kernels

# The package, installed and run on an emulated Orin in a low power mode. It needs micromamba.
test-jetson: arm-tools $(VENV)/.dev
	tests/jetson/install build/orin
	ORIN=build/orin $(BIN)/pytest tests/jetson/on_orin.py

# Wheels for x86-64 and 64-bit Arm in dist/, each installed and run. It needs micromamba.
wheels: arm-tools
	export/wheels.sh $(PYTHONS)

arm-tools:
	@which cmake aarch64-linux-gnu-g++ qemu-aarch64 >/dev/null || { $(AS_ROOT) apt-get update -qq && \
		$(AS_ROOT) apt-get install -qq --yes --no-install-recommends cmake g++-aarch64-linux-gnu qemu-user >/dev/null; }

# test-ros and benchmark-ros, with the ROS 2 that they set up.
include ros/tests/ros.mk

# lint-page and test-page, with the Node packages and the Chromium that they need.
include tests/web/web.mk

# Rebuilds the default model from nothing. After an interruption, the same command carries on.
model: runs/default-encoder/checkpoint.json | $(VENV)/.dev
	$(BIN)/pointuq-edge train --encoder runs/default-encoder --enrolled-bonus 0.18 --out pointuq_edge/models/checkpoint --device $(DEVICE)
	$(BIN)/pointuq-edge export --out pointuq_edge/models/bundle

runs/default-encoder/checkpoint.json: | $(VENV)/.dev
	$(BIN)/pointuq-edge pretrain --out $(@D) --device $(DEVICE)

release: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target build/release git+file://$(CURDIR)@$(RELEASE)

# They need the data sets, and cmake and libpcl-dev for the peers.
benchmarks: page-tools release benchmark-ros
	$(BIN)/python -m pip install --quiet fpsample matplotlib open3d scipy threadpoolctl
	for name in real_scans look_alikes everyday_use modelnet_bonus modelnet fusions zero_shot image_models backbones speed frame_speed scale segmentation end_to_end defaults sam tracking meshes poses pose_peer many_meshes joining totes picks store kills page; do $(BIN)/python -m benchmarks.$$name || exit; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.robot: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	@touch $@ $(VENV)/.robot
