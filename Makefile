# Each target does its own set-up in .venv and build/. It needs Python 3.11+ and GCC or Clang.
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

VENV := $(CURDIR)/.venv
PIP := $(VENV)/bin/python -m pip install --quiet
export PATH := $(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CMAKE_GENERATOR := Ninja

CORE := CMakeLists.txt $(shell find cpp -type f -not -path '*/third_party/*')
EVERYTHING := $(VENV)/.fastsc $(VENV)/.extras $(VENV)/.group-torch
OWN_CPP := $(shell find cpp tests bench examples -name '*.[ch]pp' -not -path '*/third_party/*')

.PHONY: demo test test-cpp test-python test-sanitized test-install dist docs lint microbench clean
.NOTPARALLEL:

demo: $(VENV)/.fastsc
	$(VENV)/bin/fastsc demo

test: test-cpp test-python

# The tests are small, so a process for each core does more than threads would.
test-python: $(EVERYTHING) $(VENV)/.group-test
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -q -n $(JOBS) --dist worksteal

# The unit tests, then an outside project built against the installed library. They reuse the
# objects that were compiled for the Python module.
test-cpp: $(VENV)/.fastsc
	$(VENV)/bin/cmake -B build/python -DFASTSC_BUILD_TESTS=ON
	$(VENV)/bin/cmake --build build/python
	$(VENV)/bin/ctest --test-dir build/python --parallel $(JOBS) --output-on-failure

# With Eigen's assertions too, and on the paths that the usual build leaves out.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
test-sanitized: $(VENV)/.group-build
	$(VENV)/bin/cmake -B build/sanitized -DFASTSC_BUILD_TESTS=ON -DFASTSC_USE_OPENMP=OFF \
		-DFASTSC_USE_SYSTEM_LAPACK=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS='-g1 $(SANITIZERS)'
	$(VENV)/bin/cmake --build build/sanitized
	$(VENV)/bin/ctest --test-dir build/sanitized --parallel $(JOBS) --output-on-failure -R '^test_'

# The sdist, and a wheel that is built from it and carries its own OpenMP. For Linux.
dist: $(VENV)/.group-dist
	rm -rf dist build/unrepaired
	$(VENV)/bin/python -m build --outdir build/unrepaired
	$(VENV)/bin/auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	cp build/unrepaired/*.tar.gz dist

test-install: dist
	PYTHON=$(PYTHON) tests/install.sh dist/*.whl dist/*.tar.gz git+file://$(CURDIR)

docs: $(EVERYTHING) $(VENV)/.group-docs
	$(VENV)/bin/sphinx-build --quiet --fail-on-warning docs build/docs

# clang-tidy reads each file's flags from a configuration with every part on.
lint: $(EVERYTHING) $(VENV)/.group-lint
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
	rm -rf $(VENV) build dist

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
