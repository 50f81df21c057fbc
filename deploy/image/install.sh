#!/bin/sh
# Usage, from the repository's root: install.sh PREFIX [CPU]
# Installs the locked dependencies and the program under PREFIX, and compiles its kernels.
set -eu

prefix=$1
case $(uname -m) in
    x86_64) cpu=${2:-x86-64-v3} ;;
    *) cpu=${2:-generic} ;;
esac

export VIRTUAL_ENV="$prefix/venv" UV_COMPILE_BYTECODE=1
uv venv --quiet "$VIRTUAL_ENV"
uv pip install --quiet --require-hashes -r requirements.lock
uv pip install --quiet --no-deps .
install -D -m 755 deploy/image/launch.sh "$prefix/bin/stream-miner"
echo "$cpu" > "$prefix/cpu"

# numba files compiled code under the processor's name and features. Left to itself it would take
# the builder's, and every other machine would compile again.
NUMBA_CACHE_DIR=$prefix/kernels NUMBA_CPU_NAME=$cpu NUMBA_CPU_FEATURES='' \
    "$prefix/venv/bin/python" deploy/image/compile_kernels.py
chmod -R a+rX "$prefix/kernels"
