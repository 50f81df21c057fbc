"""Says at once, and before numba is imported, where the kernels cannot run."""

import platform
import sys
from importlib.util import find_spec

from stream_miner.errors import MinerError


def require_supported_python() -> None:
    # Kernels read Python objects in place, so they depend on their layout and on the GIL.
    if sys.implementation.name != "cpython" or sys.maxsize < 2**32 or sys.byteorder != "little":
        raise MinerError("this Python is not supported: use 64-bit CPython on x86-64 or ARM")
    if "t" in getattr(sys, "abiflags", "") or "free-threading" in sys.version:
        raise MinerError("free-threaded Python is not supported: use the standard build")
    if sys.platform == "darwin" and platform.machine() == "x86_64" and not find_spec("numba"):
        raise MinerError(
            "numba publishes no builds for Intel Macs: use the container image or, "
            "on Apple silicon, a Python for arm64"
        )
