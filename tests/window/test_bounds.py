"""numba checks no index unless asked, so the property tests run once more with the checks on."""

import os
import subprocess
import sys

from tests.support import ROOT


def test_no_kernel_reads_or_writes_out_of_bounds(request):
    cache = request.config.cache.mkdir("bounds-checked-kernels")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "tests/window/test_windows.py"],
        cwd=ROOT,
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:]
