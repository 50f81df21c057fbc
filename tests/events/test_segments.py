import random
from dataclasses import replace

import numpy as np
import pytest
from aiokafka.partitioner import murmur2

from stream_miner.columns.baskets import LABEL, NO_TIME
from stream_miner.columns.packing import pack
from stream_miner.columns.texts import Texts
from stream_miner.errors import MinerError
from stream_miner.events import segments
from stream_miner.events.partitioning import partitions_of
from stream_miner.settings.baskets import BasketSettings

STORED = b"SM\x01" + b"\x00\x01k\x0a\x02\x00\x01a\x00\x02\xc3\xa9" + b"\x01\x03\x01\x02"


def baskets_of(rows):
    packed = pack([basket for _, _, basket in rows], BasketSettings()).or_raise()
    times = np.array([time for _, time, _ in rows], np.int64)
    return replace(packed.with_keys([key for key, _, _ in rows]), times=times)


def rows_of(baskets):
    keys = [baskets.keys.at(number) for number in baskets.key_numbers]
    return list(zip(keys, baskets.times.tolist(), baskets.to_lists(), strict=True))


def random_rows(rng, count):
    names = [f"item {n}" + "é" * rng.choice([0, 0, 90]) for n in range(400)]
    times = [NO_TIME, 0, -5, 2**63 - 1, 1_800_000_000_000_000]
    return [
        (rng.choice(["", "a", "ключ"]), rng.choice(times), rng.sample(names, rng.randrange(9)))
        for _ in range(count)
    ]


def random_labels(rng, count):
    """Some hashes share a word, and so a slot among the recent ones."""
    hashes = [(0, 0), (0, 1), (1, 0), (1, 2**64 - 1), *((rng.getrandbits(64), 7) for _ in range(9))]
    drawn = [(*rng.choice(hashes), *rng.choice(hashes), rng.random() < 0.2) for _ in range(count)]
    return np.array(drawn, LABEL)


def test_stored_bytes():
    rows = [("k", 5, ["a", "é"]), ("k", 3, ["é"])]
    assert segments.encode(baskets_of(rows)) == STORED
    assert rows_of(segments.decode([STORED]).baskets) == rows


def test_stored_bytes_with_merge_times():
    stored = (
        b"SM\x02\x01" + b"\x00\x01k\x0a\x00\x02\x00\x01a\x00\x02\xc3\xa9" + b"\x01\x03\x04\x01\x02"
    )
    rows, groups = [("k", 5, ["a", "é"]), ("k", 3, ["é"])], np.zeros(2, np.int32)
    made = segments.encode_groups(baskets_of(rows), np.arange(2), groups, 99, np.array([5, 5]))
    assert made == [(0, stored)]
    decoded = segments.decode([stored, STORED])
    assert (rows_of(decoded.baskets), decoded.merge_times.tolist()) == (rows * 2, [5, 5, 5, 3])


def test_stored_bytes_with_labels():
    order, line = bytes(range(1, 17)), bytes(range(21, 37))
    order_words, line_words = (np.frombuffer(each, "<u8").tolist() for each in (order, line))
    labels = [(*order_words, *line_words, False), (0, 0, *line_words, True)]
    labels += [(*order_words, 0, 0, False)]
    rows = [("k", 5, ["a"]), ("k", 5, []), ("k", 5, ["a"])]
    stored = b"SM\x02\x02" + b"\x00\x01k\x0a\x06%b%b\x01\x00\x01a" % (order, line)
    stored += b"\x01\x00\x03%b\x00" % line + b"\x01\x00\x0c\x01\x01"
    assert segments.encode(replace(baskets_of(rows), labels=np.array(labels, LABEL))) == stored
    mixed = segments.decode([STORED, stored]).baskets
    assert (rows_of(mixed)[2:], mixed.labels.tolist()) == (rows, [(0, 0, 0, 0, False)] * 2 + labels)
    assert segments.decode([STORED]).baskets.labels is None
    with pytest.raises(MinerError, match="damaged"):  # it refers to a row of the segment before
        segments.decode([stored, stored.replace(b"\x0c\x01\x01", b"\x10\x01\x01")])


def test_the_lines_of_orders_that_come_mixed_take_about_one_byte_more_each():
    rng = random.Random(3)
    baskets = baskets_of([("k", 0, ["a"])] * 2000)
    orders = [(rng.getrandbits(64), rng.getrandbits(64), 0, 0, False) for _ in range(16)]
    lines = replace(baskets, labels=np.array(orders * 125, LABEL))
    assert len(segments.encode(lines)) - len(segments.encode(baskets)) == 1 + 2000 + 16 * 16


@pytest.mark.parametrize("count", [0, 1, 2, 500])
def test_a_segment_gives_back_what_was_put_in(count):
    rows = random_rows(random.Random(count), count)
    assert rows_of(segments.decode([segments.encode(baskets_of(rows))]).baskets) == rows


@pytest.mark.parametrize("enough", [1, 300, 10**6])
def test_groups_are_cut_into_segments_that_stand_alone(enough):
    rng = random.Random(enough)
    rows = random_rows(rng, 300)
    groups = np.array([rng.randrange(4) for _ in rows], np.int32)
    order = np.argsort(groups, kind="stable")
    merge_times = np.array([time for _, time, _ in random_rows(rng, 300)])
    baskets = replace(baskets_of(rows), labels=random_labels(rng, 300))
    made = segments.encode_groups(baskets, order, groups[order], enough, merge_times)
    assert max(len(segment) for _, segment in made) < enough + 2000
    for group in range(4):
        own = [segment for label, segment in made if label == group]
        decoded = segments.decode(own)
        assert rows_of(decoded.baskets) == [rows[n] for n in np.flatnonzero(groups == group)]
        assert decoded.merge_times.tolist() == merge_times[groups == group].tolist()
        assert decoded.baskets.labels.tolist() == baskets.labels[groups == group].tolist()
        assert decoded.rows.tolist() == [len(segments.decode([each]).baskets) for each in own]


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("merge_times", [np.arange(0), np.arange(6)], ids=["snapshot", "log"])
def test_damaged_bytes_are_refused_or_read_within_bounds(merge_times, labelled):
    rng, groups = random.Random(1), np.zeros(6, np.int32)
    labels = random_labels(rng, 6) if labelled else None
    baskets = replace(baskets_of(random_rows(rng, 6)), labels=labels)
    ((_, whole),) = segments.encode_groups(baskets, np.arange(6), groups, 2**62, merge_times)
    refused = 0
    for _ in range(3000):
        damaged = bytearray(whole[: rng.randrange(4, len(whole))])
        at = rng.randrange(3, len(damaged))
        damaged[at : at + 1] = rng.choice([b"\xff" * 12, b"\x00", rng.randbytes(2)])
        try:
            read = segments.decode([bytes(damaged)]).baskets
        except MinerError:
            refused += 1
        else:
            assert all(0 <= item < read.names.size for item in read.items)
            assert all(0 <= key < read.keys.size for key in read.key_numbers)
    assert refused > 2000


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (b"SM\x03abc", "format 3.*upgrade"),
        (b"{}", "not a segment"),
        (STORED[:-1], "damaged"),
        (b"SM\x02", "damaged"),
        (b"SM\x02\x04", "damaged"),
    ],
)
def test_other_values_are_refused(value, words):
    with pytest.raises(MinerError, match=words):
        segments.decode([STORED, value])


def test_keys_are_partitioned_as_by_the_java_producer():
    rng = random.Random(2)
    keys = ["".join(rng.choices("abé\U0001f600\x7f", k=n % 23)) for n in range(500)]
    expected = [(murmur2(key.encode()) & 0x7FFFFFFF) % 1021 for key in keys]
    assert partitions_of(Texts.of(keys), 1021).tolist() == expected
