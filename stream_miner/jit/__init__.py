"""The numba dialect, and bit and vector instructions: see docs/kernels.md.

This is the only package that touches the internals of numba or CPython.
"""

from stream_miner.jit.platforms import require_supported_python

require_supported_python()
