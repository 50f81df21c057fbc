import pytest

from stream_miner.errors import MinerError
from stream_miner.events.parts import Joiner, Write, replace, split, tombstones


def joined(*writes):
    joiner = Joiner()
    for write in writes:
        joiner.add(write)
    return joiner


def test_stored_bytes():
    headers = [("version", b"1"), ("position", b"7"), ("parts", b"2"), ("checksum", b"3610a686")]
    stored = [Write(b"1:a:b", b"hel", headers), Write(b"2:a:b", b"lo", headers)]
    assert split("a:b", b"hello", 7, 3, previous=3) == [*stored, Write(b"3:a:b", None)]
    assert joined(*stored).whole("a:b") == b"hello"


@pytest.mark.parametrize("size", [0, 1, 4, 5, 8, 9])
def test_a_value_replaces_a_longer_one_and_leaves_no_part_behind(size):
    value = bytes(range(size))
    old = replace("", b"x" * 20, 1, 4, previous=0)
    new = replace("", value, 2, 4, old.parts)
    joiner = joined(*old.writes, *new.writes)
    assert joiner.whole("") == value
    assert joiner.parts("") == new.parts == max(1, (size + 3) // 4)


def test_parts_of_two_writes_are_never_joined():
    old, new = split("k", b"aaaabbbb", 1, 4), split("k", b"ccccdddd", 1, 4)
    assert joined(old[0], new[1]).whole("k") is None
    assert joined(new[1]).whole("k") is None
    assert joined(new[0]).whole("k") is None
    assert joined(new[0], new[1]._replace(value=b"dddD")).whole("k") is None
    assert joined(old[0], *new).whole("k") == b"ccccdddd"


def test_a_surplus_part_whose_tombstone_was_compacted_away_is_ignored():
    joiner = joined(*split("k", b"aaaabbbb", 1, 4), *split("k", b"cc", 2, 4))
    assert (joiner.whole("k"), joiner.parts("k")) == (b"cc", 2)


def test_tombstones_delete_a_name():
    joiner = joined(*split("k", b"aaaabbbb", 1, 4), *tombstones("k", 2))
    assert joiner.names() == [] and joiner.whole("k") is None


def test_records_of_others_and_of_later_releases_are_refused():
    with pytest.raises(MinerError, match="not written by stream-miner"):
        joined(Write(b"hello", b"x"))
    with pytest.raises(MinerError, match=r"format 2.*upgrade"):
        joined(Write(b"1:k", b"x", [("version", b"2")]))
