"""numba compiles on one core, so a second process compiles large kernels into the cache meanwhile.

Only time depends on that process. If it fails, they are compiled here as any others are.
"""

import atexit
import gc
import os
import pkgutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numba

from stream_miner.jit.compiler import INTERPRETED, on_compiling
from stream_miner.jit.structs import numba_type


@cache
def compile_on_the_side(*kernels: Any, with_optionals: bool = False) -> None:
    """Start on these, in order, as soon as any other kernel has to be compiled. A call waits.

    They are compiled for the types that they declare. An argument of `X | None` is taken to be
    None, unless `with_optionals`.
    """
    if not INTERPRETED:
        side = _SideProcess(kernels, with_optionals)
        on_compiling(side.start)
        for number, kernel in enumerate(kernels):
            kernel._cache.before_loading.append(partial(side.wait, kernel, number))


def declared_types(kernel: Any, with_optionals: bool) -> tuple[Any, ...]:
    def type_of(hint: Any) -> Any:
        if get_origin(hint) is tuple:
            return numba.types.Tuple.from_types(list(map(type_of, get_args(hint))))
        if isinstance(hint, UnionType):
            (given,) = set(get_args(hint)) - {NoneType}
            return type_of(given) if with_optionals else numba.none
        return numba_type(hint)

    hints = get_type_hints(kernel.py_func, include_extras=True)
    return tuple(type_of(hint) for name, hint in hints.items() if name != "return")


class _SideProcess:
    def __init__(self, kernels: tuple[Any, ...], with_optionals: bool) -> None:
        self._names = [f"{kernel.__module__}:{kernel.__name__}" for kernel in kernels]
        self._with_optionals = with_optionals
        self._process: subprocess.Popen[bytes] | None = None
        self._finished = 0  # kernels. The process prints a line for each
        can_save = all(os.access(kernel.stats.cache_path, os.W_OK) for kernel in kernels)
        is_needed = not all(kernel.signatures for kernel in kernels)
        self._is_due = is_needed and can_save and _cores() > 1

    def start(self) -> None:
        if not self._is_due:
            return
        self._is_due, nothing, pipe = False, subprocess.DEVNULL, subprocess.PIPE
        arguments = [str(int(self._with_optionals)), *self._names]
        command = [sys.executable, "-P", "-m", __name__, *arguments]
        with suppress(OSError):
            self._process = subprocess.Popen(command, stdin=nothing, stdout=pipe, stderr=nothing)
            atexit.register(self._process.wait)
            atexit.register(self._process.kill)  # these run in reverse

    def wait(self, kernel: Any, number: int, types: tuple[Any, ...]) -> None:
        self._is_due, lines = False, self._process and self._process.stdout
        if lines and types == declared_types(kernel, self._with_optionals):
            while self._finished <= number and lines.readline():
                self._finished += 1


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


if __name__ == "__main__":
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would first let LLVM finish
    for wanted in map(pkgutil.resolve_name, sys.argv[2:]):
        wanted.compile(declared_types(wanted, with_optionals=sys.argv[1] == "1"))
        print(flush=True)
    os._exit(0)  # freeing all that the compiler made would take a core for a second
