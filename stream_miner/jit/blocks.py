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
    emit: Callable[..., Any], plain: Callable[..., Any], result: Any, name: str, vectors: int = 3
) -> Callable[..., int]:
    """`name(first, second, third, words)` or `name(first, second, words)`, on array and start."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *pairs, length = arguments
        starts = [
            _first_block(context, builder, pair_type, pair, length)
            for pair_type, pair in zip(signature.args, pairs, strict=False)
        ]
        return emit(builder, *starts, builder.udiv(length, _WORD(BLOCK)))

    def on_two(typing_context: Any, first: Any, second: Any, words: Any) -> Any:
        return result(first, second, types.int64), generate

    def on_three(typing_context: Any, first: Any, second: Any, third: Any, words: Any) -> Any:
        return result(first, second, third, types.int64), generate

    def on_slices(*arguments: Any) -> Any:
        *pairs, words = arguments
        return plain(*(np.asarray(array)[start : start + words] for array, start in pairs))

    declare: Callable[..., Any] = on_two if vectors == 2 else on_three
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
    block.add_incoming(following, builder.block)
    branch = builder.cbranch(builder.icmp_signed("<", following, count), loop, after)
    hints = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    hints.operands = (hints, builder.module.add_metadata(["llvm.loop.unroll.disable"]))
    branch.metadata["llvm.loop"] = hints
    builder.position_at_end(after)


def _sum_over_blocks(builder: Any, count: Any, terms: Callable[[Any], Any]) -> Any:
    sums = cgutils.alloca_once_value(builder, _BLOCK(None))

    def add(block: Any) -> None:
        builder.store(builder.add(builder.load(sums), terms(block)), sums)

    _blocks(builder, count, add)
    return _call(builder, f"llvm.vector.reduce.add.v{BLOCK}i64", _WORD, builder.load(sums))


def _popcounts(builder: Any, words: Any) -> Any:
    return _call(builder, f"llvm.ctpop.v{BLOCK}i64", _BLOCK, words)


def _without(builder: Any, vector: Any, row: Any, block: Any) -> Any:
    return builder.and_(_load(builder, vector, block), builder.not_(_load(builder, row, block)))


def _with(builder: Any, vector: Any, row: Any, block: Any) -> Any:
    return builder.and_(_load(builder, vector, block), _load(builder, row, block))


def _emit_count(builder: Any, vector: Any, row: Any, count: Any) -> Any:
    return _sum_over_blocks(
        builder, count, lambda block: _popcounts(builder, _with(builder, vector, row, block))
    )


def _plain_count(vector: Words, row: Words) -> int:
    return int(np.bitwise_count(vector & row).sum())


def _emit_lacking_word(builder: Any, vector: Any, row: Any, count: Any) -> Any:
    found, done = cgutils.alloca_once_value(builder, _WORD(-1)), builder.append_basic_block()

    def test(block: Any) -> None:
        lacking = _without(builder, vector, row, block)
        merged = _call(builder, f"llvm.vector.reduce.or.v{BLOCK}i64", _WORD, lacking)
        with builder.if_then(builder.icmp_unsigned("!=", merged, _WORD(0))):
            flags = builder.icmp_unsigned("!=", lacking, _BLOCK(None))
            first = builder.cttz(builder.bitcast(flags, ir.IntType(BLOCK)), cgutils.true_bit)
            start = builder.mul(block, _WORD(BLOCK))
            builder.store(builder.add(start, builder.zext(first, _WORD)), found)
            builder.branch(done)

    _blocks(builder, count, test)
    builder.branch(done)
    builder.position_at_end(done)
    return builder.load(found)


def _plain_lacking_word(vector: Words, row: Words) -> int:
    return next(iter(np.flatnonzero(vector & ~row).tolist()), -1)


def _emit_weigh(builder: Any, nodeset: Any, column: Any, shifts: Any, count: Any) -> Any:
    def weights(block: Any) -> Any:
        ones = _popcounts(builder, _without(builder, nodeset, column, block))
        return builder.shl(ones, _load(builder, shifts, block))

    return _sum_over_blocks(builder, count, weights)


def _plain_weigh(nodeset: Words, column: Words, shifts: Words) -> int:
    return int((np.bitwise_count(nodeset & ~column) << shifts).sum())


def _emit_intersect(builder: Any, target: Any, nodeset: Any, column: Any, count: Any) -> None:
    def store(block: Any) -> None:
        builder.store(_with(builder, nodeset, column, block), builder.gep(target, [block]), align=8)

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

# (vector, row, words): how many bits they share.
count_both = _on_blocks(_emit_count, _plain_count, types.int64, "count_both", 2)

# (vector, row, words): the first word in which the row lacks a bit of the vector, or -1.
lacking_word = _on_blocks(_emit_lacking_word, _plain_lacking_word, types.int64, "lacking_word", 2)

# (counter): counter[0]++ as one step, so that no two threads get the same number.
claim: Callable[..., int] = instruction(_declare_claim, _plain_claim)

# (values, index): start to bring an element into the cache.
prefetch: Callable[..., None] = instruction(_declare_prefetch, lambda values, index: None)
