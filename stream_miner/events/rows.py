"""Writes the records of the rows topic, in compiled code. See docs/rows.md."""

import re
from hashlib import sha256
from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.columns.json_text import literal, put, put_integer
from stream_miner.columns.texts import Texts
from stream_miner.events.database_text import DIGEST_MARK, database_text
from stream_miner.events.write_columns import Runs, WriteColumns, put_run
from stream_miner.jit.dialect import Bytes, Longs, inline, kernel
from stream_miner.window.changes import Changes

# The items are part of the primary key. PostgreSQL's index takes 2,704 bytes for all of that, and
# an array can take twice as many bytes as its JSON.
_LONGEST_ITEMS = 800  # bytes of JSON
_UNFIT_MARKS = (rb"\u0000", DIGEST_MARK.encode())

_ITEMS_LABEL = b',"items":['  # no JSON string holds this, since its quotes would be escaped
_ITEMS, _KEY_END = literal(_ITEMS_LABEL.decode()), literal("]}")
_LENGTH, _COUNT, _END = literal('],"length":'), literal(',"count":'), literal("}")
_ROOM = 72  # bytes at most, apart from the prefix and the items
_NO_ITEMS = -1


class _RowColumns(NamedTuple):
    owners: Longs  # the number of each row's key
    itemsets: Longs  # the number of its itemset, or _NO_ITEMS
    lengths: Longs
    counts: Longs  # 0 for a tombstone


def prefix_of_key(key: str) -> bytes:
    """What the record keys of all this key's rows begin with."""
    return b'{"key":' + msgspec.json.encode(database_text(key))


def prefix_of_row(record_key: bytes) -> bytes:
    return record_key.partition(_ITEMS_LABEL)[0]


def encode_rows(changes: Changes, replaced: Changes | None = None) -> WriteColumns:
    """Upserts and tombstones that take each key's rows to where its last step leaves them.

    `replaced` lists the tables that the changes reset. Their other rows get tombstones.
    """
    rows = _encode(changes)
    if replaced is None:
        return rows
    old = _encode(replaced).keys
    gone = old.take(np.flatnonzero(~np.isin(old.hashes(), rows.keys.hashes())).astype(np.int32))
    no_values = Texts(np.empty(0, np.uint8), np.zeros(gone.size + 1, np.int64))
    return WriteColumns.concat([WriteColumns(gone, no_values), rows])


def _encode(changes: Changes) -> WriteColumns:
    last_reports = {key: report for report, key in enumerate(changes.keys)}
    lasts = np.fromiter(last_reports.values(), np.int64, len(last_reports))
    prefixes = list(map(prefix_of_key, last_reports))
    owner_of = dict(zip(last_reports, range(len(lasts)), strict=True))
    owners = np.fromiter(map(owner_of.__getitem__, changes.keys), np.int64, len(changes.keys))

    chosen, reports = _last_changes(changes)
    itemsets = changes.itemsets(changes.changes["itemset"][chosen])
    ids, items = _fitted(itemsets.quoted_items())
    # After the itemsets comes a row with no items for each key, which holds its window's size.
    rows = _RowColumns(
        owners=np.append(owners[reports], np.arange(len(lasts))),
        itemsets=np.append(np.arange(len(chosen)), np.full(len(lasts), _NO_ITEMS)),
        lengths=np.append(np.diff(itemsets.offsets), np.zeros(len(lasts), np.int64)),
        counts=np.append(changes.changes["count"][chosen], changes.reports["size"][lasts]),
    )
    keys, values = _write((*rows,), (*_as_texts(prefixes),), (*ids,), (*items,))
    return WriteColumns(Texts(*keys), Texts(*values))


def _last_changes(changes: Changes) -> tuple[Longs, Longs]:
    """Each itemset's last change, and the report that it is in. A sink needs no earlier one."""
    starts, sizes = changes.reports["added"], changes.reports["end"] - changes.reports["added"]
    reports = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.arange(len(reports)) + (starts - np.cumsum(sizes) + sizes)[reports]
    itemsets, lasts = changes.changes["itemset"][rows], np.zeros(len(changes.offsets), np.int64)
    np.maximum.at(lasts, itemsets, rows)
    is_last = lasts[itemsets] == rows
    return rows[is_last], reports[is_last]


def _fitted(items: Texts) -> tuple[Texts, Texts]:
    """Each list of items as a database can hold it: for the record's key, and for its value."""
    utf8 = items.utf8[: items.offsets[-1]].tobytes()
    unfit = np.diff(items.offsets) > _LONGEST_ITEMS
    for mark in filter(utf8.__contains__, _UNFIT_MARKS):
        places = [found.start() for found in re.finditer(re.escape(mark), utf8)]
        unfit[np.searchsorted(items.offsets, places, "right") - 1] = True
    if not unfit.any():
        return items, items
    lists = list(map(str.encode, items.to_list()))
    ids = lists.copy()
    for row in np.flatnonzero(unfit).tolist():
        names = sorted(map(database_text, msgspec.json.decode(b"[%b]" % lists[row])))
        ids[row] = lists[row] = msgspec.json.encode(names)[1:-1]
        if len(ids[row]) > _LONGEST_ITEMS:
            # An itemset's items are sorted and these two are not, so no itemset has this id.
            ids[row] = b'"sha256","%b"' % sha256(lists[row]).hexdigest().encode()
    return _as_texts(ids), _as_texts(lists)


def _as_texts(pieces: list[bytes]) -> Texts:
    offsets = np.cumsum([0, *map(len, pieces)])
    return Texts(np.frombuffer(bytearray().join(pieces), np.uint8), offsets)


@kernel
def _write(
    rows: tuple[Longs, Longs, Longs, Longs], prefixes: Runs, ids: Runs, items: Runs
) -> tuple[Runs, Runs]:
    owners, itemsets, lengths, counts = rows
    room = 0
    for owner in owners:
        room += _ROOM + prefixes[1][owner + 1] - prefixes[1][owner]
    keys, key_ends = np.empty(room + ids[1][-1], np.uint8), np.zeros(len(owners) + 1, np.int64)
    values, value_ends = np.empty(room + items[1][-1], np.uint8), np.zeros_like(key_ends)
    for row, owner in enumerate(owners):
        at = _put_beginning(keys, key_ends[row], prefixes, owner, ids, itemsets[row])
        key_ends[row + 1] = put(keys, at, _KEY_END)
        at = value_ends[row]
        if counts[row]:
            at = _put_beginning(values, at, prefixes, owner, items, itemsets[row])
            at = put_integer(values, put(values, at, _LENGTH), lengths[row])
            at = put(values, put_integer(values, put(values, at, _COUNT), counts[row]), _END)
        value_ends[row + 1] = at
    return (keys[: key_ends[-1]], key_ends), (values[: value_ends[-1]], value_ends)


@inline
def _put_beginning(
    text: Bytes, at: int, prefixes: Runs, owner: int, lists: Runs, itemset: int
) -> int:
    at = put(text, put_run(text, at, prefixes, owner), _ITEMS)
    return at if itemset == _NO_ITEMS else put_run(text, at, lists, itemset)
