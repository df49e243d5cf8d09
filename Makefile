# The front door. Each target first installs the Debian packages that it lacks; CMake does the building.
#
#   make                  build/sdla
#   make demo             text from a small real model, then an estimate and its report, build/report.html
#   make package          a Debian package in build/
#   make test             unit tests and tests of the command; no network once the tools are installed
#   make test-sanitized   the same under ASan and UBSan
#   make test-python      builds the wheel, and tests it with torch and Triton
#   make test-extra       against real checkpoints and outside oracles; needs the Hugging Face hub
#   make fuzz             each reader under libFuzzer for ten minutes; READERS=npl FUZZ_S=60 narrows it
#   make bench            speed and memory against their targets and the peers; AREAS=timing runs one area
#   make lint             formatting, static analysis and the order of the layers
#   make format           rewrites what lint would call badly formatted

BUILD_PACKAGES := gcc libc6-dev cmake ninja-build pkgconf libjansson-dev libyaml-dev libcsv-dev libpcre2-dev \
                  libutf8proc-dev zlib1g-dev libsqlite3-dev libcurl4-openssl-dev libedit2 ca-certificates \
                  libprotobuf-c-dev protobuf-c-compiler libonnx-dev
TEST_PACKAGES := $(BUILD_PACKAGES) libmpich-dev mpich libcmocka-dev python3 python3-venv chromium openssl dpkg-dev file
LINT_PACKAGES := $(TEST_PACKAGES) clang-format clang-tidy libomp-dev

JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
DEMO_MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
TOOLS := .venv/tools
PYTHON := .venv/python
ORACLES ?= .venv/oracles
READERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_S ?= 600

export CMAKE_GENERATOR ?= Ninja
CONFIGURE = cmake --log-level=WARNING $(CMAKE_FLAGS)
C_FILES = $(shell find $(wildcard cli cmake include src tests bench examples) -name '*.[ch]' | sort)
TYPED_PYTHON = $(shell find $(wildcard .ci scripts tests bench) -name '*.py' ! -name 'test_*' ! -name conftest.py | sort)

.PHONY: all demo package test test-python test-sanitized test-extra fuzz bench lint lint-quick lint-tidy format clean test-packages lint-packages
.NOTPARALLEL:

all:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CONFIGURE) -B build
	cmake --build build -j $(JOBS) --target sdla

demo: all
	@scripts/demo build/sdla $(DEMO_MODEL) build/report.html

package: all
	@scripts/install-packages dpkg-dev file
	cd build && cpack

test-packages:
	@scripts/install-packages $(TEST_PACKAGES)

lint-packages:
	@scripts/install-packages $(LINT_PACKAGES)

.venv/%/installed: tests/%.requirements.txt | test-packages
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# A peer's list is complete, and leaves out what the benchmark never imports. Without the cache, no build is another host's.
.venv/%/installed: bench/peers/%.requirements.txt
	@scripts/install-packages python3-venv $(PEER_PACKAGES)
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-cache-dir -r $<
	touch $@

.venv/llama_cpp/installed: bench/peers/llama_cpp.cmake
.venv/llama_cpp/installed: PEER_PACKAGES := g++
.venv/llama_cpp/installed: export CMAKE_ARGS := -DCMAKE_PROJECT_INCLUDE=$(CURDIR)/bench/peers/llama_cpp.cmake
.venv/llama_cpp/installed: export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

# $(call build_and_test,FOLDER,CMAKE FLAGS)
define build_and_test
$(CONFIGURE) -B $(1) -DSDLA_TESTS=ON $(2)
cmake --build $(1) -j $(JOBS)
ctest --test-dir $(1) -j $(JOBS) --output-on-failure --no-tests=error --timeout 600
SDLA=$(1)/sdla $(TOOLS)/bin/pytest -n $(JOBS) tests/cli
endef

test: test-packages $(TOOLS)/installed
	$(call build_and_test,build)

# A sanitizer's usual exit status, 1, would pass for a fault of the simulated program.
test-sanitized: export ASAN_OPTIONS := exitcode=99:allocator_may_return_null=1:quarantine_size_mb=16:malloc_context_size=6
test-sanitized: export UBSAN_OPTIONS := exitcode=99:print_stacktrace=1
test-sanitized: test-packages $(TOOLS)/installed
	$(call build_and_test,build-sanitized,-DSDLA_SANITIZE=ON)

$(PYTHON)/installed: tests/python.requirements.txt scripts/python-environment | test-packages
	scripts/python-environment $(@D) $<
	touch $@

# The wheel takes what build/ already holds.
test-python: all $(PYTHON)/installed
	rm -rf build/wheel
	$(PYTHON)/bin/python -m pip wheel --quiet --no-deps --no-build-isolation --config-settings build-dir=build -w build/wheel .
	$(PYTHON)/bin/python -m pip install --quiet --root-user-action ignore --no-deps --force-reinstall build/wheel/*.whl
	$(PYTHON)/bin/ruff check
	$(PYTHON)/bin/mypy --cache-dir build/mypy python/sdla
	$(PYTHON)/bin/pytest -n $(JOBS) tests/python

test-extra: test-packages $(filter .venv/%,$(ORACLES)/installed)
	$(CONFIGURE) -B build -DSDLA_TESTS=ON
	cmake --build build -j $(JOBS) --target sdla test_tokenizer
	$(ORACLES)/bin/python -m pytest tests/extra

fuzz: test-packages
	@scripts/install-packages clang libclang-rt-dev libomp-dev llvm
	$(CONFIGURE) -B build -DSDLA_TESTS=ON
	cmake --build build -j $(JOBS) --target $(READERS:%=fuzz_%)
	for reader in $(READERS); do build/tests/fuzz_$$reader $$reader every && scripts/fuzz $$reader $(FUZZ_S) || exit; done

bench: all
	@scripts/install-packages python3 time
	cmake --build build --target host_limits host_kernels
	ORACLES=$(ORACLES) python3 bench/run.py $(AREAS)

lint: lint-quick lint-tidy

lint-quick: lint-packages $(TOOLS)/installed
	@clang-format --dry-run --Werror $(C_FILES) && echo "clang-format: $(words $(C_FILES)) files are formatted"
	$(TOOLS)/bin/ruff format --check
	$(TOOLS)/bin/ruff check
	$(TOOLS)/bin/mypy $(TYPED_PYTHON)
	$(TOOLS)/bin/python .ci/check_layers.py

lint-tidy: lint-packages $(TOOLS)/installed
	$(CONFIGURE) -B build -DSDLA_TESTS=ON
	cmake --build build --target generated_headers
	@$(TOOLS)/bin/python .ci/tidy.py --build build --jobs $(JOBS) $(filter %.c,$(C_FILES))

format: lint-packages $(TOOLS)/installed
	@clang-format -i $(C_FILES)
	$(TOOLS)/bin/ruff format

clean:
	rm -rf build build-* .venv
