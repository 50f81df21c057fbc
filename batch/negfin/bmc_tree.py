"""The BMC-tree: baskets as bitmap codes, with equal ones merged into a node with a count.

A node's code already spells its path, so the tree needs no links. It is stored transposed, as one
column of bits for each item, and a Nodeset is a bit vector over the same nodes. One AND then makes
64 of negFIN's bit tests. So that a popcount can add up counts, a node takes one position for each
binary digit set in its count, and all the positions of a word stand for the same digit.

Nodes are sorted so that those which lack the most frequent items come first. An item's
NegNodesets then all lie within its *extent*, a prefix of the vector. The deeper a search goes, the
more frequent its remaining items are, and the shorter their extents.
"""

import numpy as np

from batch.negfin.ranking import Numbers, Ranking
from stream_miner.jit.bits import ONE, ZERO, bit, mix, trailing_zeros, words_for
from stream_miner.jit.blocks import BLOCK, new_blocks
from stream_miner.jit.dialect import Ints, Longs, Words, hot, inline, kernel, subroutine
from stream_miner.jit.hash_tables import ABSENT, entry_at, put_entry, slot_finder
from stream_miner.jit.structs import struct

ROOT = 0  # the column that every node has, and that stands for the items left out

_NODE = 2**32 - 1  # a sort key is the top half of a node's code, then its number


@struct
class BMCTree:
    names: Ints  # the item of each column, rarest first
    counts: Longs  # by column
    extents: Longs  # by column: no node lacks the item after so many words
    words: int  # in a column
    columns: Words
    shifts: Words  # a position in word `n` stands for `1 << shifts[n]` baskets


def build_tree(items: Numbers, offsets: Longs, ranking: Ranking) -> BMCTree:
    """The tree of some baskets, with a column for each rank."""
    rows, width = len(offsets) - 1, -(-len(ranking.names) // 64)
    spare = 64 * width - len(ranking.names)  # low bits, so that the most frequent item has the top
    codes, counts = np.zeros(rows * width, np.uint64), np.ones(rows, np.int32)
    slots = np.zeros(2 << rows.bit_length(), np.int32)
    nodes = _find_nodes(items, offsets, ranking.rank_of, spare, codes, counts, slots)
    tops = codes[width - 1 : nodes * width : width]
    order = np.sort(tops & ~np.uint64(_NODE) | np.arange(nodes, dtype=np.uint64))
    digits = range(int(counts[:nodes].max(initial=0)).bit_length())
    words = sum(-(-int(np.count_nonzero(counts[:nodes] & 1 << digit)) // 64) for digit in digits)
    return _lay_out(codes, spare, counts, order, words, ranking.names, ranking.counts)


@kernel
def no_tree() -> BMCTree:
    """A tree without words, for baskets that do not share one."""
    return BMCTree()


@subroutine
def blank_tree(names: Ints, counts: Longs, words: int) -> BMCTree:
    tree = BMCTree()
    tree.names, tree.counts = names, counts
    tree.words = (words + BLOCK - 1) // BLOCK * BLOCK
    tree.shifts = new_blocks(tree.words)
    tree.columns = new_blocks(len(names) * tree.words)
    tree.extents = np.empty(len(names), np.int64)
    for column in range(len(names)):
        tree.extents[column] = tree.words
    return tree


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


@kernel
def _find_nodes(
    items: Numbers,
    offsets: Longs,
    rank_of: Numbers,
    spare: int,
    codes: Words,
    counts: Ints,
    slots: Ints,
) -> int:
    """Write each distinct code and count its baskets. Returns how many there are."""
    nodes = 0
    for row in range(len(counts)):
        width = len(codes) // len(counts)
        hashed = _encode(items, offsets, row, rank_of, spare, codes, nodes * width, width)
        slot = _find_code(slots, hashed, (codes, width, nodes))
        if entry_at(slots, slot) == ABSENT:
            put_entry(slots, slot, nodes)
            nodes += 1
        else:
            counts[np.uint64(entry_at(slots, slot))] += 1
    return nodes


@inline
def _encode(
    items: Numbers,
    offsets: Longs,
    row: int,
    rank_of: Numbers,
    spare: int,
    codes: Words,
    at: int,
    width: int,
) -> np.uint64:
    """Write a basket's code, and return its hash."""
    for word in range(width):
        codes[np.uint64(at + word)] = ZERO
    top = ZERO  # the word of the most frequent items, which is kept in a register
    for index in range(offsets[np.uint64(row)], offsets[np.uint64(row + 1)]):
        position = spare + rank_of[items[np.uint64(index)]]
        if position >= 64 * (width - 1):
            top |= bit(position)
        else:
            codes[np.uint64(at + (position >> 6))] |= bit(position)
    codes[np.uint64(at + width - 1)] = top
    codes[np.uint64(at)] |= bit(spare + ROOT)
    hashed = ZERO
    for word in range(width):
        hashed = mix(hashed ^ codes[np.uint64(at + word)])
    return hashed


@kernel
def _lay_out(
    codes: Words, spare: int, counts: Ints, order: Words, words: int, names: Ints, totals: Longs
) -> BMCTree:
    tree = blank_tree(names, totals, words)
    _transpose(tree, codes, spare, counts, order, np.zeros(32, np.int64))
    columns, words = tree.columns, tree.words
    for column in range(len(names)):
        last = words - 1
        while last > 0 and columns[column * words + last] == columns[ROOT * words + last]:
            last -= 1
        tree.extents[column] = min(words, (last // BLOCK + 1) * BLOCK)
    return tree


@hot
def _transpose(
    tree: BMCTree, codes: Words, spare: int, counts: Ints, order: Words, positions: Longs
) -> None:
    """Give the nodes their positions in order. Each digit takes a new word when its own is full."""
    columns, words, width = tree.columns, tree.words, words_for(len(tree.names))
    used = 0
    for key in order:
        node = np.int64(key & np.uint64(_NODE))
        digits = np.uint64(counts[node])
        while digits:
            digit = trailing_zeros(digits)
            digits &= digits - ONE
            if positions[digit] & 63 == 0:
                positions[digit], tree.shifts[used] = 64 * used, digit
                used += 1
            position = positions[digit]
            positions[digit] += 1
            for word in range(width):
                code = codes[np.uint64(node * width + word)]
                while code:
                    column = 64 * word + trailing_zeros(code) - spare
                    columns[np.uint64(column * words + (position >> 6))] |= bit(position)
                    code &= code - ONE
