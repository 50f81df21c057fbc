"""Adjusts numba for deep call trees, so that they compile sooner and are safe to call."""

import gc
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic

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
    dispatcher = numba.njit(
        function, pipeline_class=_CalleeCompiler, no_cpython_wrapper=True, **_SHARED, **options
    )
    # Left alone, numba compiles a function again for each constant and each width of integer.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    # No version is offered to Python, so each call from there asks for one to be compiled.
    dispatcher._insert = lambda *_: None
    dispatcher._compile_for_args = partial(_refuse_call, function.__name__)
    return dispatcher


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
        context = self.state.targetctx  # a copy, for this function alone
        context.create_cpython_wrapper = partial(add_wrapper, context)
        # The compiler makes millions of objects that live on, which the collector would walk often.
        collecting = gc.isenabled()
        try:
            gc.disable()
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A callee is linked into its entry point, so only that need be optimised and assembled."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        # numba needs a distinct built-in function as each callee's key. Nothing calls it.
        self.state.targetctx.get_executable = lambda *_: object().__sizeof__
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def _refuse_call(name: str, *_: Any) -> NoReturn:
    raise TypeError(
        f"only compiled code can call {name}: call it from a kernel, or set NUMBA_DISABLE_JIT=1"
    )


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    return numba.int64 if plain == numba.int32 else plain
