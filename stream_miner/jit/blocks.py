"""Vector, atomic and prefetch instructions, which numba lacks. LLVM fits them to the processor.

Bit vectors here are whole blocks of eight words, each given as an array and a start. A plain loop
would be vectorised too, but on a few blocks its prologue and remainder cost more than its work.
"""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from stream_miner.jit.compiler import instruction
from stream_miner.jit.dialect import Longs, Words, subroutine

BLOCK = 8

_WORD = ir.IntType(64)
_BLOCK = ir.VectorType(_WORD, BLOCK)
_CLAIMING = Lock()


@subroutine
def new_blocks(words: int) -> Words:
    """Zeroed words that start on a cache line, so that no block straddles two."""
    padded = np.zeros(words + BLOCK, np.uint64)
    start = -np.int64(padded.ctypes.data >> 3) & (BLOCK - 1)
    return padded[start : start + words]


def _on_blocks(
    emit: Callable[..., Any], plain: Callable[..., Any], result: Any, name: str
) -> Callable[..., int]:
    """`name(first, second, third, words)`, where each vector is a pair of array and start."""

    def declare(typing_context: Any, first: Any, second: Any, third: Any, words: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            *pairs, length = arguments
            vectors = [
                _first_block(context, builder, pair_type, pair, length)
                for pair_type, pair in zip(signature.args, pairs, strict=False)
            ]
            return emit(builder, *vectors, builder.udiv(length, _WORD(BLOCK)))

        return result(first, second, third, types.int64), generate

    def on_slices(*arguments: Any) -> Any:
        *pairs, words = arguments
        return plain(*(np.asarray(array)[start : start + words] for array, start in pairs))

    declare.__name__ = name
    return instruction(declare, on_slices)


def _first_block(context: Any, builder: Any, pair_type: Any, pair: Any, words: Any) -> Any:
    value, start = cgutils.unpack_tuple(builder, pair)
    array = context.make_array(pair_type[0])(context, builder, value)
    if context.enable_boundscheck:
        for index in (start, builder.sub(builder.add(start, words), _WORD(1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _BLOCK.as_pointer())


def _load(builder: Any, vector: Any, block: Any) -> Any:
    return builder.load(builder.gep(vector, [block]), align=8)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _blocks(builder: Any, count: Any, body: Callable[[Any], None]) -> None:
    """Emit a loop over one block or more, and keep LLVM from unrolling it."""
    before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    block = builder.phi(_WORD)
    body(block)
    following = builder.add(block, _WORD(1))
    block.add_incoming(_WORD(0), before)
    block.add_incoming(following, loop)
    branch = builder.cbranch(builder.icmp_signed("<", following, count), loop, after)
    hints = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    hints.operands = (hints, builder.module.add_metadata(["llvm.loop.unroll.disable"]))
    branch.metadata["llvm.loop"] = hints
    builder.position_at_end(after)


def _emit_weigh(builder: Any, nodeset: Any, column: Any, shifts: Any, count: Any) -> Any:
    sums = cgutils.alloca_once_value(builder, _BLOCK(None))

    def add(block: Any) -> None:
        lacking = builder.not_(_load(builder, column, block))
        nodes = builder.and_(_load(builder, nodeset, block), lacking)
        ones = _call(builder, f"llvm.ctpop.v{BLOCK}i64", _BLOCK, nodes)
        weights = builder.shl(ones, _load(builder, shifts, block))
        builder.store(builder.add(builder.load(sums), weights), sums)

    _blocks(builder, count, add)
    return _call(builder, f"llvm.vector.reduce.add.v{BLOCK}i64", _WORD, builder.load(sums))


def _plain_weigh(nodeset: Words, column: Words, shifts: Words) -> int:
    return int((np.bitwise_count(nodeset & ~column) << shifts).sum())


def _emit_intersect(builder: Any, target: Any, nodeset: Any, column: Any, count: Any) -> None:
    def store(block: Any) -> None:
        both = builder.and_(_load(builder, nodeset, block), _load(builder, column, block))
        builder.store(both, builder.gep(target, [block]), align=8)

    _blocks(builder, count, store)


def _plain_intersect(target: Words, nodeset: Words, column: Words) -> None:
    target[:] = nodeset & column


def _declare_claim(typing_context: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(counter)(context, builder, arguments[0])
        return builder.atomic_rmw("add", array.data, _WORD(1), "monotonic")

    return types.int64(counter), generate


def _plain_claim(counter: Longs) -> int:
    with _CLAIMING:
        counter[0] += 1
        return int(counter[0]) - 1


def _declare_prefetch(typing_context: Any, values: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(values)(context, builder, arguments[0])
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), cgutils.voidptr_t)
        for_reading_data_soon = [cgutils.int32_t(hint) for hint in (0, 3, 1)]
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *for_reading_data_soon)

    return types.void(values, types.int64), generate


# (nodeset, column, shifts, words): the sum of popcount(nodeset & ~column) << shift, word by word.
weigh_lacking = _on_blocks(_emit_weigh, _plain_weigh, types.int64, "weigh_lacking")

# (target, nodeset, column, words): target = nodeset & column.
intersect = _on_blocks(_emit_intersect, _plain_intersect, types.void, "intersect")

# (counter): counter[0]++ as one step, so that no two threads get the same number.
claim: Callable[..., int] = instruction(_declare_claim, _plain_claim)

# (values, index): start to bring an element into the cache.
prefetch: Callable[..., None] = instruction(_declare_prefetch, lambda values, index: None)
