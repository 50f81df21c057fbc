"""Kernels that read outside bytes give the plain answer or a clear error, whatever the bytes.

tests/jit/test_modes.py runs this again with numba's bounds checks on.
"""

import json
import random

import numpy as np
import pytest

from stream_miner.columns.items import item_names
from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.packing import pack
from stream_miner.errors import InputError, MinerError
from stream_miner.events import messages, segments
from stream_miner.files.reading import read_all
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.files import FileSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.view import Tables
from stream_miner.window.windows import Windows
from tests import naive

SEEDS = range(5)
LETTERS = 'ab"\\/\x00\x01\x1f\x7f{}[],:é\u2028\U0001f600'
INSERTS = [b"", b"\x00", b"\x80", b"\xff" * 12, b"9" * 25, b"\\u0061", b"null", b"-1", b"1e3"]
INSERTS += [bytes([byte]) * times for byte in b'"\\{}[],: ' for times in (1, 2, 70)]


def awkward_text(rng):
    """Of lengths around those where kernels change method or run out of room."""
    letters = rng.choice([LETTERS, rng.choice(LETTERS)])
    return "<" + "".join(rng.choices(letters, k=rng.choice([0, 1, 4, 5, 6, 7, 14, 200]))) + ">"


def awkward_baskets(rng, count, longest=6):
    names = [awkward_text(rng) for _ in range(2 * longest)]
    return [item_names(rng.sample(names, rng.randint(1, longest))) for _ in range(count)]


def packed(baskets):
    return pack(baskets, BasketSettings()).or_raise()


def damaged(rng, whole):
    data = bytearray(whole)
    for _ in range(rng.choice([1, 1, 3])):
        at, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        insert = rng.choice([rng.choice(INSERTS), rng.randbytes(1), data[other : other + 30]])
        data[at : at + rng.choice([0, 1, 1, 5, len(data)])] = insert
    return bytes(data)


def change_messages(rng, max_bytes=None):
    """The messages of three steps of one key, the key, and the table that they lead to."""
    key, baskets = awkward_text(rng), awkward_baskets(rng, 12)
    settings = WindowSettings(window=6, min_count=1, slide=4)
    windows = Windows(settings)
    windows.append(packed(baskets).with_keys([key] * len(baskets)))
    texts = [text for _, text in messages.encode(windows.step(), max_bytes, settings)]
    return texts, key, naive.closed(baskets[-6:], 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_segment_is_refused_or_reads_as_baskets(seed):
    rng, outcomes = random.Random(seed), set()
    baskets = awkward_baskets(rng, 8)
    whole = segments.encode(packed(baskets).with_keys([awkward_text(rng) for _ in baskets]))
    for _ in range(1000):
        try:
            read = segments.decode([whole, damaged(rng, whole)]).baskets
        except MinerError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert read.take(np.arange(len(baskets))).to_lists() == baskets
        assert (np.diff(read.offsets) >= 0).all() and read.offsets[-1] == len(read.items)
        assert set(read.items.tolist()) <= set(range(read.names.size))
        assert set(read.key_numbers.tolist()) <= set(range(read.keys.size))
    assert outcomes == {"refused", "read"}


@pytest.mark.parametrize("seed", SEEDS)
def test_lines_are_split_as_python_splits_them(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "baskets.dat"
    for _ in range(30):
        words = ["".join(rng.choices("ab9é", k=rng.choice([1, 1, 6, 7, 8, 9]))) for _ in range(9)]
        pieces = rng.choice([words, ["a"]]) + rng.sample([" ", "\t", "\n", "\r\n", "\u00a0"], 3)
        text = "a " + "".join(rng.choices(pieces, k=rng.choice([0, 5, 1023, 3000])))
        path.write_bytes(text.encode())
        read = read_all(str(path), FileSettings(max_item_length=10**5)).to_lists()
        assert read == [item_names(line.split()) for line in text.split("\n") if line.split()]


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_lines_are_refused_or_read_as_words(seed, tmp_path):
    rng, path, read = random.Random(seed), tmp_path / "baskets.dat", 0
    for _ in range(60):
        path.write_bytes(damaged(rng, b"1 22 seven_7 eight__8\n" * rng.choice([1, 93, 94])))
        try:
            baskets = read_all(str(path), FileSettings(encoding="latin-1")).to_lists()
        except InputError:
            continue
        read += 1
        text = path.read_bytes().decode("latin-1")
        assert all(item.split() == [item] and item in text for each in baskets for item in each)
    assert read > 30


@pytest.mark.parametrize("seed", SEEDS)
def test_any_values_are_packed_or_refused_as_the_plain_rule_says(seed):
    rng = random.Random(seed)
    values = [awkward_text(rng) for _ in range(200)] + [rng.getrandbits(n) for n in range(1, 70)]
    bad = ["\ud800", "a\udfff", b"a", {}, [], object()]
    baskets = [rng.choices([*values, *bad, None, " a", -1], k=rng.randrange(9)) for _ in range(400)]
    result = pack(baskets, BasketSettings())
    refused = [row for row, basket in enumerate(baskets) if any(item in bad for item in basket)]
    assert list(result.refused) == refused
    kept = [item_names(basket) for row, basket in enumerate(baskets) if row not in refused]
    assert result.baskets.to_lists() == kept


@pytest.mark.parametrize("seed", SEEDS)
def test_itemsets_of_any_names_are_written_as_json(seed):
    rng = random.Random(seed)
    baskets = awkward_baskets(rng, 30, longest=rng.choice([3, 150]))
    columns, counts = packed(baskets), np.array([rng.getrandbits(40) for _ in baskets])
    itemsets = Itemsets(columns.names, columns.items, columns.offsets, counts, 2**40)
    rows = map(json.loads, b"".join(itemsets.json_lines()).splitlines())
    written = [(row["items"], row["count"]) for row in rows]
    assert written == list(zip(map(sorted, baskets), counts.tolist(), strict=True))


@pytest.mark.parametrize("max_bytes", [None, 10_000])
@pytest.mark.parametrize("seed", SEEDS)
def test_changes_to_any_names_are_written_and_folded(seed, max_bytes):
    texts, key, expected = change_messages(random.Random(seed), max_bytes)
    tables, table = Tables(), {}
    for text in texts:
        tables.fold(text)
        naive.fold(table, json.loads(text))
    assert table == dict(iter(tables[key])) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_message_is_refused_or_folded_and_does_no_lasting_harm(seed):
    rng, outcomes, tables = random.Random(seed), set(), Tables()
    texts, key, expected = change_messages(rng)
    for _ in range(600):
        try:
            folded = tables.fold(damaged(rng, rng.choice(texts)))
        except InputError:
            outcomes.add("refused")
        else:
            outcomes.add("folded")
            assert all(count > 0 for _, count in tables.get(folded.key, ()))
    assert outcomes == {"refused", "folded"}
    tables.forget(key)
    for text in texts:
        tables.fold(text)
    assert dict(iter(tables[key])) == expected
