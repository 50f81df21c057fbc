"""Adjusts numba for deep call trees: they compile and load sooner, and are never stale."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys


def entry_point(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function for Python to call, and cache it on disk."""
    dispatcher = numba.njit(function, **_SHARED, **options)
    dispatcher._cache = _Cache(function)
    return dispatcher


def callee(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function that only compiled code calls."""
    dispatcher = numba.njit(
        function, pipeline_class=_CalleeCompiler, no_cpython_wrapper=True, **_SHARED, **options
    )
    # Left alone, numba compiles a function again for each constant and each width of integer.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    return dispatcher


# Parsing each module would cost a short command a tenth of its time.
_IMPORT = re.compile(r"^from ((?:stream_miner|batch)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_SHARED = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba's own stamp covers one file, and so would keep a callee that changed in another.
        source = Path(function.__code__.co_filename)
        self._cache_file._source_stamp = (fingerprint(source), numba.config.BOUNDSCHECK)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without first importing all of the compiler, which is most of a short run."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A callee is linked into its entry point, so only that need be optimised and assembled."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        # There is no code to call, but numba files each callee under a built-in function.
        self.state.targetctx.get_executable = lambda *_: object().__sizeof__
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    return numba.int64 if plain == numba.int32 else plain


@cache
def fingerprint(source: Path, root: Path = Path(__file__).parents[2]) -> str:
    """A hash of a module and of all that it imports from this project, directly or not."""
    found, unread = {source}, [source]
    while unread:
        imported = _imports_of(unread.pop(), root) - found
        found |= imported
        unread += imported
    return hashlib.sha256(b"".join(sorted(map(_hash_of, found)))).hexdigest()


@cache
def _hash_of(source: Path) -> bytes:
    return hashlib.sha256(source.read_bytes()).digest()


@cache
def _imports_of(source: Path, root: Path) -> frozenset[Path]:
    modules = []
    for package, names in _IMPORT.findall(source.read_text("utf-8")):
        place = root.joinpath(*package.split("."))
        modules += [place.with_suffix(".py")]
        modules += [place / f"{name}.py" for name in re.findall(r"\w+", names) if place.is_dir()]
    return frozenset(filter(Path.exists, modules))
