# Each target does its own set-up in .venv and build/. It needs Python 3.11+ and GCC or Clang.
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

VENV := $(CURDIR)/.venv
PIP := $(VENV)/bin/python -m pip install --quiet
export PATH := $(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CMAKE_GENERATOR := Ninja

CORE := CMakeLists.txt $(shell find cpp -type f -not -path '*/third_party/*')
OWN_CPP := $(shell find cpp tests bench examples -name '*.[ch]pp' -not -path '*/third_party/*')

.PHONY: demo test test-cpp test-python lint microbench clean
.NOTPARALLEL:

demo: $(VENV)/.fastsc
	$(VENV)/bin/fastsc demo

test: test-cpp test-python

test-python: $(VENV)/.fastsc $(VENV)/.extras $(VENV)/.group-torch $(VENV)/.group-test
	$(VENV)/bin/pytest -q

# The unit tests, then an outside project built against the installed library.
test-cpp: $(VENV)/.group-build
	$(VENV)/bin/cmake -B build/cpp -DFASTSC_BUILD_TESTS=ON
	$(VENV)/bin/cmake --build build/cpp
	$(VENV)/bin/ctest --test-dir build/cpp --output-on-failure

# clang-tidy reads each file's flags from a configuration with every part on.
lint: $(VENV)/.fastsc $(VENV)/.extras $(VENV)/.group-torch $(VENV)/.group-lint
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	@$(VENV)/bin/clang-format --dry-run --Werror $(OWN_CPP)
	$(VENV)/bin/cmake -B build/lint -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DFASTSC_BUILD_PYTHON=ON \
		-DFASTSC_BUILD_TESTS=ON -DFASTSC_BUILD_BENCHMARKS=ON -DFASTSC_USE_OPENMP=OFF \
		-Dpybind11_DIR="$$($(VENV)/bin/python -m pybind11 --cmakedir)"
	@echo $(filter %.cpp,$(OWN_CPP)) | xargs -n 1 -P $(JOBS) clang-tidy --quiet -p build/lint

microbench: $(VENV)/.group-build
	$(VENV)/bin/cmake -B build/microbench -DFASTSC_BUILD_BENCHMARKS=ON
	$(VENV)/bin/cmake --build build/microbench
	build/microbench/bench/micro/fastsc_microbench $(ARGS)

clean:
	rm -rf $(VENV) build

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	@touch $@

$(VENV)/.group-%: $(VENV)/.pip pyproject.toml
	$(PIP) --group $*
	@touch $@

INSTALL := $(PIP) --no-build-isolation --config-settings build-dir=build/python --editable

$(VENV)/.fastsc: $(VENV)/.group-build $(CORE)
	@echo "Compiling fastsc. The first time takes a few minutes."
	$(INSTALL) .
	@touch $@

# PyTorch goes first, or the extras would bring its newest build, with CUDA.
$(VENV)/.extras: pyproject.toml | $(VENV)/.fastsc $(VENV)/.group-torch
	$(INSTALL) '.[all]'
	@touch $@
