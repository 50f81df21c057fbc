"""The bottom of the search, where so few candidates remain that every code over them has a cell.

The nodes in no candidate's NegNodeset are dropped: they add a constant. The others are merged into
the cell of their code, which tells which candidates they have. Merging further, over one candidate
at a time, leaves in each cell the count of the itemset with that code. That takes a few vector
instructions for each itemset, however many baskets there are.
"""

import numpy as np

from batch.negfin.bmc_tree import BMCTree
from batch.negfin.families import ALL, MOST_FAMILIES_A_STEP, Constraints, Findings, record
from batch.negfin.nodesets import Nodeset, column_at, narrow, neg_nodeset_is_empty, widest_extent
from stream_miner.jit.bits import ONE, popcount, trailing_zeros
from stream_miner.jit.dialect import Ints, Longs, hot, inline, subroutine
from stream_miner.jit.structs import struct

_CELLS = MOST_FAMILIES_A_STEP  # few enough to stay in the processor's cache
MOST_CANDIDATES = _CELLS.bit_length() - 1
_CODE_BITS = 31


@struct
class CodeTable:
    """A code has a bit for each candidate, most frequent lowest, then for each watched item.

    An item is *watched* if it was searched earlier, and could still make an itemset not closed.
    """

    candidates: int
    bits: int
    columns: Longs  # by bit
    counts: Ints  # by the code of the candidates held. Twice as long, as room for merging
    lacking: Ints  # likewise: the bits that any of the cell's nodes lacks
    word_codes: Ints  # the bits that each node of one word lacks; zero between uses


@subroutine
def new_code_table() -> CodeTable:
    table = CodeTable()
    table.columns = np.empty(_CODE_BITS + 1, np.int64)
    table.counts, table.lacking = np.empty(2 * _CELLS, np.int32), np.empty(2 * _CELLS, np.int32)
    table.word_codes = np.zeros(64, np.int32)
    return table


@hot
def fill_table(
    table: CodeTable,
    tree: BMCTree,
    nodeset: Nodeset,
    dropped: Nodeset,
    extensions: Longs,
    span: tuple[int, int, int],
    count: int,
) -> bool:
    """Merge a Nodeset into cells, unless there are too many items to watch. `dropped` is scratch.

    `span` is where the earlier extensions start, where the candidates do, and where these end.
    """
    start, first, end = span
    words = widest_extent(tree, extensions, first, end)
    table.candidates = table.bits = end - first
    source = nodeset
    for index in range(end - first):
        column = table.columns[index] = column_at(extensions, end - 1 - index)
        narrow(tree, dropped, source, column, tree.words if start < first else words)
        source = dropped
    # An item that a dropped node lacks is lacking in every itemset here, and needs no watching.
    for position in range(start, first):
        column = table.columns[table.bits] = column_at(extensions, position)
        table.bits += neg_nodeset_is_empty(tree, dropped, column, tree.words)
        if table.bits > _CODE_BITS:
            return False

    every = (1 << table.candidates) - 1
    _clear(table.counts, every + 1)
    _clear(table.lacking, every + 1)
    for word in range(words):
        nodes = nodeset[0][np.uint64(nodeset[1] + word)] & ~dropped[0][np.uint64(dropped[1] + word)]
        if nodes:
            count -= _merge_word(table, tree, word, nodes)
    table.counts[every] = count
    return True


@inline
def _clear(cells: Ints, size: int) -> None:
    for cell in range(size):
        cells[np.uint64(cell)] = 0


@inline
def _merge_word(table: CodeTable, tree: BMCTree, word: int, nodes: np.uint64) -> int:
    """Add some nodes of one word to their cells. Returns how many baskets they stand for."""
    codes, counts, lacking = table.word_codes, table.counts, table.lacking
    chosen, columns, words = table.columns, tree.columns, tree.words
    for index in range(table.bits):
        neg_nodeset = nodes & ~columns[np.uint64(chosen[np.uint64(index)] * words + word)]
        while neg_nodeset:
            codes[np.uint64(trailing_zeros(neg_nodeset))] |= 1 << index
            neg_nodeset &= neg_nodeset - ONE
    every, weight = (1 << table.candidates) - 1, 1 << np.int64(tree.shifts[word])
    baskets = popcount(nodes) * weight
    while nodes:
        node = np.uint64(trailing_zeros(nodes))
        cell = np.uint64(every & ~codes[node])
        counts[cell] += weight
        lacking[cell] |= codes[node]
        codes[node] = 0
        nodes &= nodes - ONE
    return int(baskets)


@hot
def record_table(
    table: CodeTable,
    names: Ints,
    findings: Findings,
    constraints: Constraints,
    length: int,
    optional: int,
) -> None:
    """Record each frequent itemset that adds some candidates to the path's first `length` items."""
    cells, closed = 1 << table.candidates, constraints.kind != ALL
    counts, lacking, columns, path = table.counts, table.lacking, table.columns, findings.path
    start = _merge_subsets(table, closed)
    unlimited = constraints.min_length <= length - optional + 1 and (
        length + table.candidates <= constraints.max_length
    )
    if unlimited and not closed and not findings.listing:
        frequent = 0
        for code in range(1, cells):
            frequent += counts[np.uint64(start + code)] >= constraints.min_count
        findings.itemsets += frequent << optional
        return

    # Counting upwards is depth first: each code is a part of the last one, plus its own lowest bit.
    code, all_bits = 1, (1 << table.bits) - 1 if closed else 0
    while code < cells:
        count, lowest = counts[np.uint64(start + code)], code & -code
        implied = all_bits & ~(lacking[np.uint64(start + code)] | code)
        if (count < constraints.min_count) | (implied > lowest):
            code += lowest  # past its extensions, which add only lower bits
            continue
        last = length + popcount(np.uint64(code)) - 1
        column = columns[np.uint64(trailing_zeros(np.uint64(code)))]
        path[np.uint64(last)] = names[np.uint64(column)]
        findings.kept = min(findings.kept, last)
        if not implied:
            record(findings, constraints, last + 1, optional, count)
        code += 1


@inline
def _merge_subsets(table: CodeTable, closed: bool) -> int:
    """Add each cell to those with a subset of its bits. Returns where the cells then start.

    Each pass merges over the lowest bit and moves that bit to the top, so all passes are alike.
    """
    counts, lacking, half = table.counts, table.lacking, 1 << (table.candidates - 1)
    source, target = 0, 2 * half
    for _ in range(table.candidates):
        for cell in range(half):
            without, having = np.uint64(source + 2 * cell), np.uint64(source + 2 * cell + 1)
            low, high = np.uint64(target + cell), np.uint64(target + half + cell)
            counts[low], counts[high] = counts[without] + counts[having], counts[having]
        for cell in range(half if closed else 0):
            without, having = np.uint64(source + 2 * cell), np.uint64(source + 2 * cell + 1)
            low, high = np.uint64(target + cell), np.uint64(target + half + cell)
            lacking[low], lacking[high] = lacking[without] | lacking[having], lacking[having]
        source, target = target, source
    return source
