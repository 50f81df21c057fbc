"""Adjusts numba for deep call trees, so that they compile sooner and are safe to call."""

import gc
from collections.abc import Callable
from functools import partial
from graphlib import TopologicalSorter
from importlib import import_module
from typing import Any, NoReturn

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, overload

from stream_miner.jit.cache import KernelCache
from stream_miner.jit.wrapper import add_wrapper

INTERPRETED = bool(numba.config.DISABLE_JIT)

_SHARED = {"error_model": "numpy", "no_cfunc_wrapper": True}


def entry_point(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function for Python to call, and cache it on disk."""
    if INTERPRETED:
        return interpreter().entry_point(function)
    dispatcher = numba.njit(function, pipeline_class=_EntryCompiler, **_SHARED, **options)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def callee(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function that only compiled code calls. A call from Python raises TypeError."""
    if INTERPRETED:
        return interpreter().callee(function)
    dispatcher = numba.njit(function, pipeline_class=_CalleeCompiler, **_SHARED, **options)
    # Left alone, numba compiles a function again for each constant and each width of integer.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    # No version is offered to Python, so each call from there asks for one to be compiled.
    dispatcher._insert = lambda *_: None
    dispatcher._compile_for_args = partial(_refuse_call, function.__name__)
    return dispatcher


def constructor(declared: type, make: Callable[[], Any]) -> None:
    """Let compiled code call a class, without arguments, for what `make` returns."""
    overload(declared, jit_options={"pipeline_class": _CalleeCompiler, **_SHARED})(lambda: make)


def instruction(declare: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Any]:
    """A numba intrinsic, and the same operation in Python for when the JIT is off."""
    chosen: Callable[..., Any] = plain if INTERPRETED else intrinsic(declare)
    return chosen


def interpreter() -> Any:
    """The module that runs kernels when the JIT is off. No other run needs to load it."""
    return import_module("stream_miner.jit.interpreter")


def on_compiling(notify: Callable[[], None]) -> None:
    """From now on, call a function whenever numba starts to compile."""

    class CompileListener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            notify()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", CompileListener())


class _EntryCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        # Taken out of the flags, since numba compiles its own functions again for each set of them.
        release_gil, state.flags.release_gil = state.flags.release_gil, False
        context = state.targetctx  # a copy, for this function alone
        context.create_cpython_wrapper = partial(add_wrapper, context, release_gil)
        state.library = _EntryLibrary(context.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        # The compiler makes millions of objects that live on, which the collector would walk often.
        collecting = gc.isenabled()
        try:
            gc.disable()
            return _in_large_frame(super().compile_extra, function)
        finally:
            if collecting:
                gc.enable()


def _in_large_frame(work: Callable[[Any], Any], argument: Any) -> Any:
    """Python keeps frames in small chunks, and maps and unmaps one whenever calls cross an edge.

    That takes a tenth of the compiler's time. A large frame gets a chunk with room for all others.
    """
    return work(argument)


_in_large_frame.__code__ = _in_large_frame.__code__.replace(co_stacksize=1 << 17)


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Links each callee once. numba would copy it into every caller on the way up."""

    _linking_libraries: list[Any]

    def finalize(self) -> None:
        callees: dict[Any, list[Any]] = {}
        unread = list(self._linking_libraries)
        while unread:
            if (library := unread.pop()) not in callees:
                is_unlinked = isinstance(library, _CalleeLibrary)
                callees[library] = library._linking_libraries if is_unlinked else []
                unread += callees[library]
        # LLVM takes from a library only what has been asked for so far, so callers come first.
        self._linking_libraries = list(TopologicalSorter(callees).static_order())[::-1]
        super().finalize()


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A callee is linked into its entry points, so only those need be optimised and assembled."""

    def finalize(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        # The flag `no_cpython_wrapper` would do this too, but make one more set of flags.
        context.create_cpython_wrapper = lambda *_, **__: None
        # numba needs a distinct built-in function as each callee's key. Nothing calls it.
        context.get_executable = lambda *_: object().__sizeof__
        self.state.library = _CalleeLibrary(context.codegen(), function.__qualname__)
        return super().compile_extra(function)


def _refuse_call(name: str, *_: Any) -> NoReturn:
    raise TypeError(
        f"only compiled code can call {name}: call it from a kernel, or set NUMBA_DISABLE_JIT=1"
    )


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    return numba.int64 if plain == numba.int32 else plain
