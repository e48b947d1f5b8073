# Needs Python 3.11 or later and Rust. Everything else is installed into .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PYO3_PYTHON := $(BIN)/python
# Many tests start Python afresh, and would each compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build demo test lint bench dist arm64

demo: build
	$(BIN)/kmerit demo

test: build
	cargo test
	$(BIN)/python -m mypy.stubtest kmerit._core --allowlist tests/stubtest-allowlist.txt
	$(BIN)/pytest --doctest-modules --pyargs kmerit
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: build
	cargo fmt --check
	cargo clippy --release --all-targets --features python -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: build
	$(BIN)/python benches/all.py

dist: .venv/.installed
	$(BIN)/maturin build --release --sdist --out dist

arm64: .venv/.installed
	PATH=$(BIN):$$PATH tools/arm64.sh

build: .venv/.installed
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release --extras dev,cluster,report

.venv/.installed:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip maturin
	touch $@
