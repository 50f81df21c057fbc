#!/bin/sh
# Installed as PREFIX/bin/stream-miner: runs the program with the kernels that install.sh compiled.
set -eu

prefix=$(dirname "$(dirname "$0")")
cpu=$(cat "$prefix/cpu")

runs_here() {
    [ "$cpu" != x86-64-v3 ] || grep -qw avx2 /proc/cpuinfo
}

# With a cache folder of the user's own, numba compiles for this very processor instead.
if [ -z "${NUMBA_CACHE_DIR:-}" ]; then
    # numba passes over a cache that it cannot write to, so give it a folder of links.
    NUMBA_CACHE_DIR=$(mktemp -d)
    export NUMBA_CACHE_DIR
    if runs_here; then
        cp -Rs "$prefix/kernels/." "$NUMBA_CACHE_DIR"
        export NUMBA_CPU_NAME="$cpu" NUMBA_CPU_FEATURES=''
    fi
fi
exec "$prefix/venv/bin/stream-miner" "$@"
