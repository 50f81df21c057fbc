"""The BMC-tree: baskets as bitmap codes, with equal ones merged into a node with a count.

A node's code already spells its path, so the tree needs no links. It is stored transposed, as one
column of bits for each item, and a Nodeset is a bit vector over the same nodes. One AND then makes
64 of negFIN's bit tests. So that a popcount can add up counts, a node takes one position for each
binary digit set in its count, and all the positions of a word stand for the same digit.
"""

import numpy as np

from batch.negfin.ranking import Numbers
from stream_miner.jit.bits import ONE, ZERO, bit, mix, trailing_zeros, words_for
from stream_miner.jit.blocks import BLOCK, new_blocks
from stream_miner.jit.dialect import Ints, Longs, Words, hot, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, entry_at, new_slots, put_entry, slot_finder
from stream_miner.jit.structs import struct

_DIGITS = 32


@struct
class BMCTree:
    names: Ints  # the item of each column. Column 0 is a blank for the items left out
    words: int  # in a column
    columns: Words
    shifts: Words  # a position in word `n` stands for `1 << shifts[n]` baskets


@subroutine
def build_tree(
    items: Numbers, offsets: Longs, rows: Numbers, column_of: Numbers, names: Ints
) -> BMCTree:
    """The tree of some rows, re-coded over the items that have a column."""
    width = words_for(len(names))
    codes = np.zeros(len(rows) * width, np.uint64)
    _encode(codes, width, items, offsets, rows, column_of)
    counts = np.ones(len(rows), np.int32)
    counts = counts[: _merge_equal(codes, width, counts, new_slots(len(rows)))]

    firsts = _first_positions(counts)
    tree = _blank_tree(names, firsts[_DIGITS])
    for digit in range(_DIGITS):
        for word in range(firsts[digit] >> 6, firsts[digit + 1] >> 6):
            tree.shifts[word] = digit
    _transpose(tree, codes, width, counts, firsts)
    return tree


@subroutine
def build_unmerged_tree(entries: Words, rows: int, names: Ints) -> BMCTree:
    """A node for each row, from entries `row << 32 | column`: for rows that seldom repeat."""
    tree = _blank_tree(names, rows)
    columns, words = tree.columns, np.uint64(tree.words)
    for entry in entries:
        row = int(np.int64(entry)) >> 32
        columns[np.uint32(entry) * words + np.uint64(row >> 6)] |= bit(row)
    return tree


@subroutine
def _blank_tree(names: Ints, positions: int) -> BMCTree:
    tree = BMCTree()
    tree.names = names
    tree.words = (words_for(positions) + BLOCK - 1) // BLOCK * BLOCK
    tree.shifts = new_blocks(tree.words)
    tree.columns = new_blocks(len(names) * tree.words)
    return tree


@hot
def _encode(
    codes: Words, width: int, items: Numbers, offsets: Longs, rows: Numbers, column_of: Numbers
) -> None:
    for node, row in enumerate(rows):
        first_word = ZERO
        for index in range(offsets[row], offsets[row + 1]):
            column = column_of[items[np.uint64(index)]]
            if column < 64:
                first_word |= bit(column)
            else:
                codes[np.uint64(node * width + (column >> 6))] |= bit(column)
        codes[node * width] = first_word & ~ONE


@inline
def _same_code(node: int, sought: tuple[Words, int, int]) -> bool:
    codes, width, other = sought
    word = 0
    while codes[np.uint64(node * width + word)] == codes[np.uint64(other * width + word)]:
        word += 1
        if word == width:
            return True
    return False


_find_code = slot_finder(_same_code)


@hot
def _merge_equal(codes: Words, width: int, counts: Ints, slots: Ints) -> int:
    """Move the distinct codes to the front and count them. Returns how many there are."""
    nodes = 0
    for row in range(len(counts)):
        hashed = ZERO
        for word in range(width):
            code = codes[np.uint64(nodes * width + word)] = codes[np.uint64(row * width + word)]
            hashed = mix(hashed ^ code)
        slot = _find_code(slots, hashed, (codes, width, nodes))
        if entry_at(slots, slot) == ABSENT:
            put_entry(slots, slot, nodes)
            nodes += 1
        else:
            counts[np.uint64(entry_at(slots, slot))] += 1
    return nodes


@subroutine
def _first_positions(counts: Ints) -> Longs:
    """Where the positions of each binary digit start, on a word's boundary, and where they end."""
    firsts = np.zeros(_DIGITS + 1, np.int64)
    digits = 0
    for count in counts:
        digits |= count
    for digit in range(_DIGITS):
        positions = 0
        if digits >> digit:
            for count in counts:
                positions += (count >> digit) & 1
        firsts[digit + 1] = firsts[digit] + 64 * words_for(positions)
    return firsts


@hot
def _transpose(tree: BMCTree, codes: Words, width: int, counts: Ints, positions: Longs) -> None:
    columns, words = tree.columns, tree.words
    for node, count in enumerate(counts):
        digits = np.uint64(count)
        while digits:
            position = positions[trailing_zeros(digits)]
            positions[trailing_zeros(digits)] += 1
            digits &= digits - ONE
            for word in range(width):
                code = codes[np.uint64(node * width + word)]
                while code:
                    column = 64 * word + trailing_zeros(code)
                    columns[np.uint64(column * words + (position >> 6))] |= bit(position)
                    code &= code - ONE
