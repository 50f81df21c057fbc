"""The hash table and the memo agree with a dict."""

import numpy as np
import pytest

from stream_miner.jit.dialect import inline, kernel
from stream_miner.jit.hash_tables import (
    ABSENT,
    add_entry,
    entry_at,
    new_memo,
    new_slots,
    put_entry,
    recall,
    remember,
    slot_finder,
)


@inline
def is_equal(number, key):
    values, value = key
    return values[number] == value


find_slot = slot_finder(is_equal)


@kernel
def first_positions(values, hashes):
    slots, firsts = new_slots(len(values)), np.empty(len(values), np.int64)
    add_entry(slots, hashes[0], 0)
    for position, value in enumerate(values):
        slot = find_slot(slots, hashes[position], (values, value))
        if entry_at(slots, slot) == ABSENT:
            put_entry(slots, slot, position)
        firsts[position] = entry_at(slots, slot)
    return firsts


@kernel
def recalled_negatives(codes, bits):
    memo, values = new_memo(bits), np.ones(len(codes), np.int64)
    for position, code in enumerate(codes):
        known, value = recall(memo, code)
        if known:
            values[position] = value
        remember(memo, code, -code)
    return values


@pytest.mark.parametrize("distinct_hashes", [1, 3, 1000])
def test_entries_are_found_however_their_hashes_collide(distinct_hashes):
    values = np.random.default_rng(0).integers(200, size=256)
    hashes = ~(values % distinct_hashes).astype(np.uint64)  # from the last slot, so probes wrap
    expected = [values.tolist().index(value) for value in values]
    assert first_positions(values, hashes).tolist() == expected


@pytest.mark.parametrize("bits", [0, 3, 12])
def test_a_memo_may_forget_but_is_never_wrong(bits):
    codes = np.random.default_rng(0).integers(40, size=500).repeat(2)
    values = recalled_negatives(codes, bits)
    assert ((values == -codes) | (values == 1)).all()
    assert (values[1::2] == np.where(codes, -codes, 1)[1::2]).all()
