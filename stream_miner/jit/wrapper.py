"""The machine code between Python and a kernel, which lets any error reach the caller as itself.

numba's own wrapper crashes if a kernel raises after `give_up_gil`. It also runs Python code for
each array that it returns, and so turns a Ctrl-C into a SystemError.
"""

from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils
from numba.core.callwrapper import PyCallWrapper
from numba.core.pythonapi import PythonAPI

_GIL_WAS_HELD = cgutils.int32_t(0)  # PyGILState_LOCKED


def add_wrapper(
    context: Any, nogil: bool, library: Any, function: Any, environment: Any, helper: Any, **_: Any
) -> None:
    """Takes the place of `create_cpython_wrapper` in numba's context."""
    module = context.create_module("wrapper")
    signature = context.call_conv.get_function_type(function.restype, function.argtypes)
    kernel = ir.Function(module, signature, function.llvm_func_name)
    if not nogil:
        kernel = _regaining_gil(kernel)
    _Wrapper(context, module, kernel, function, environment, helper, nogil).build()
    library.add_ir_module(module)


def _regaining_gil(kernel: Any) -> Any:
    """The kernel, followed by taking the GIL if it raised an error without it."""
    module = kernel.module
    guarded = ir.Function(module, kernel.function_type, f"{kernel.name}.regaining_gil")
    guarded.linkage = "internal"
    builder = ir.IRBuilder(guarded.append_basic_block())
    status = builder.call(kernel, guarded.args, attrs=("noinline",))
    successes = (callconv.RETCODE_OK, callconv.RETCODE_NONE)
    failed = builder.and_(*(builder.icmp_signed("!=", status, code) for code in successes))
    with builder.if_then(failed, likely=False):
        ensure = ir.FunctionType(cgutils.int32_t, [])
        release = ir.FunctionType(ir.VoidType(), [cgutils.int32_t])
        builder.call(cgutils.get_or_insert_function(module, ensure, "PyGILState_Ensure"), [])
        # Told that the GIL was held before, this balances the call above and keeps the GIL.
        keep = cgutils.get_or_insert_function(module, release, "PyGILState_Release")
        builder.call(keep, [_GIL_WAS_HELD])
    builder.ret(status)
    return guarded


class _Wrapper(PyCallWrapper):  # type: ignore[misc]
    def build_wrapper(self, api: Any, builder: Any, *arguments: Any) -> None:
        api.from_native_return = _ResultBoxer(self.context, builder).box
        super().build_wrapper(api, builder, *arguments)


class _ResultBoxer(PythonAPI):  # type: ignore[misc]
    """Takes a result's classes from the kernel's constants, where numba would unpickle them."""

    def box(self, result_type: Any, result: Any, constants: Any) -> Any:
        """The result as a Python object; or null if an error is set, by this or by the kernel."""
        self._constants = constants
        boxed = self.from_native_return(result_type, result, constants)
        with self.builder.if_then(self.c_api_error(), likely=False):
            self.decref(boxed)
            self.builder.ret(self.get_null_object())
        return boxed

    def serialize_object(self, value: Any) -> Any:
        return self._constants.add_const(value)

    def unserialize(self, index: Any) -> Any:
        value = self._constants.read_const(index)
        self.incref(value)
        return value
