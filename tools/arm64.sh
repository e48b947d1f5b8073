#!/bin/bash
# On x86-64 Linux, builds for arm64 and runs the result under QEMU: the Rust tests of reading and
# indexing, and the demo from the wheel. Emulated times say nothing about speed.
#
# Needs micromamba, maturin, and Debian's qemu-user and gcc-aarch64-linux-gnu.
# PROFILE=dev builds much sooner. WORK names the folder for the toolchain and the results.
set -euo pipefail
cd "$(dirname "$0")/.."
target=aarch64-unknown-linux-gnu
work=${WORK:-$PWD/target/arm64}
profile=${PROFILE:-release}

# The compiler and its library for arm64 must be of one version.
[ -d "$work/rust" ] || micromamba create -qy -p "$work/rust" -c conda-forge {rust,"rust-std-$target"}=1.94.0
[ -d "$work/python" ] ||
    micromamba create -qy -p "$work/python" -c conda-forge --platform linux-aarch64 --no-pyc python=3.11

# A real CPU. On QEMU's default, which has SME, NumPy warns falsely of overflow in any product.
emulate="qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu"
export RUSTC=$work/rust/bin/rustc CARGO_TARGET_DIR=$work/build
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$emulate
cargo test --lib --profile "$profile" --target $target -- input:: index::

rm -rf "$work/wheel" "$work/site"
maturin build --profile "$profile" --target $target --out "$work/wheel"
python3 -m pip install --quiet --no-compile --target "$work/site" --only-binary :all: \
    --python-version 3.11 --platform manylinux2014_aarch64 \
    --platform=manylinux_2_{24,27,28,31,34,35,36}_aarch64 "$work"/wheel/*.whl
cd "$(mktemp -d)"
PYTHONPATH=$work/site $emulate "$work/python/bin/python" -m kmerit demo
