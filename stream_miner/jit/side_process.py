"""numba compiles on one core, so a second process compiles a large kernel into the cache meanwhile.

Only time depends on that process. If it fails, the kernel is compiled here as any other is.
"""

import atexit
import os
import pkgutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_type_hints

import numba

from stream_miner.jit.compiler import INTERPRETED, on_compiling
from stream_miner.jit.structs import numba_type


@cache
def compile_on_the_side(kernel: Any, with_optionals: bool = False) -> None:
    """Start on this kernel as soon as any other has to be compiled. Its first call waits for that.

    It is compiled for the types that it declares. An argument of `X | None` is taken to be None,
    unless `with_optionals`.
    """
    if not INTERPRETED and not kernel.signatures:
        side = _SideProcess(kernel, with_optionals)
        on_compiling(side.start)
        kernel._cache.before_loading.append(side.wait)


def declared_types(kernel: Any, with_optionals: bool) -> tuple[Any, ...]:
    def chosen(hint: Any) -> Any:
        if not isinstance(hint, UnionType):
            return numba_type(hint)
        (given,) = set(get_args(hint)) - {NoneType}
        return numba_type(given) if with_optionals else numba.none

    hints = get_type_hints(kernel.py_func, include_extras=True)
    return tuple(chosen(hint) for name, hint in hints.items() if name != "return")


class _SideProcess:
    def __init__(self, kernel: Any, with_optionals: bool) -> None:
        self._kernel, self._with_optionals = kernel, with_optionals
        self._process: subprocess.Popen[bytes] | None = None
        self._is_due = _cores() > 1 and os.access(kernel.stats.cache_path, os.W_OK)

    def start(self) -> None:
        if not self._is_due:
            return
        self._is_due, nothing = False, subprocess.DEVNULL
        name = f"{self._kernel.__module__}:{self._kernel.__name__}"
        command = [sys.executable, "-P", "-m", __name__, name, str(int(self._with_optionals))]
        with suppress(OSError):
            self._process = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing)
            atexit.register(self._process.wait)
            atexit.register(self._process.kill)

    def wait(self, types: tuple[Any, ...]) -> None:
        self._is_due = False
        if self._process and types == declared_types(self._kernel, self._with_optionals):
            self._process.wait()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


if __name__ == "__main__":
    wanted = pkgutil.resolve_name(sys.argv[1])
    wanted.compile(declared_types(wanted, bool(int(sys.argv[2]))))
    os._exit(0)  # freeing all that the compiler made would keep the other process waiting
