"""A key's window as stored in the snapshots topic. See docs/formats.md."""

from collections.abc import Iterable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from itertools import accumulate, pairwise, repeat
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from stream_miner.columns.baskets import LABEL, Baskets
from stream_miner.columns.texts import Texts
from stream_miner.errors import MinerError
from stream_miner.events import segments
from stream_miner.events.parts import from_the_future
from stream_miner.events.stored_settings import decode_settings, encode_settings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.key_state import SCALARS, KeyState, StandingEvents
from stream_miner.window.key_states import KeyStates, in_runs, run_lengths

VERSION = 2
_READABLE = (1, VERSION)
_PREFIX = bytes([VERSION])


class FailedAudit(msgspec.Struct, frozen=True):
    """Evidence that a published table differed from the one that its window gives."""

    seq: int
    published_total: int
    published_digest: int
    mined_total: int
    mined_digest: int


@dataclass(frozen=True)
class Snapshot:
    state: KeyState
    settings: WindowSettings
    position: int  # the state holds all of the key's baskets before this routed offset
    revision: int = 0
    seen: float = 0.0  # the partition's caught-up clock when the key last received something
    restated: float = 0.0  # when the table was last sent whole, in seconds since the epoch
    changed: bool = False  # whether it has changed since
    # The state holds no basket from a later release of the merge, whatever that basket's offset.
    release: int = 0
    failed_audit: FailedAudit | None = None
    unmined: bool = False  # the window awaits a search and a reset, so it has no table to audit
    version: int = VERSION  # as read. Format 1 was mined without --max-table-size


class _StoredEvents(msgspec.Struct):
    events: bytes
    places: list[int]  # each as its difference from the one before, which mostly takes one byte


_BASKETS = ("window", "waiting")
_OF_STATE = [field for field in fields(KeyState) if field.name not in (*_BASKETS, "standing")]
_OF_SNAPSHOT = [f for f in fields(Snapshot) if f.name not in ("state", "settings", "version")]

# One flat map. A field that is left out has its default, as do those that format 1 lacks.
_OWN_FIELDS = (*_OF_STATE, *_OF_SNAPSHOT)
_StoredSnapshot = msgspec.defstruct(
    "_StoredSnapshot",
    [
        *((f.name, f.type) for f in _OWN_FIELDS if f.default is MISSING),
        ("settings", str),
        *((name, bytes) for name in _BASKETS),
        *((f.name, f.type, f.default) for f in _OWN_FIELDS if f.default is not MISSING),
        ("standing", _StoredEvents | None, None),
    ],
    omit_defaults=True,
    gc=False,
)
_decoder = msgspec.msgpack.Decoder(_StoredSnapshot)

Parsed = Any  # has the fields of docs/formats.md, with its settings and baskets still encoded


def encode(snapshot: Snapshot) -> bytes:
    columns = {field.name: [getattr(snapshot, field.name)] for field in _OF_SNAPSHOT}
    return encode_all(KeyStates.of(snapshot.state), snapshot.settings, **columns)[0]


def encode_all(states: KeyStates, settings: WindowSettings, **others: Iterable[Any]) -> list[bytes]:
    """A snapshot of each key. `others` has a column for each further field of `Snapshot`."""
    columns = {
        **others,
        **states.scalars,
        **{name: _segment_of_each(getattr(states, name)) for name in _BASKETS},
        "key": states.keys,
        "settings": repeat(encode_settings(settings)),
        "standing": _encode_standing(states.standing) if states.standing else repeat(None),
    }
    stored = map(_StoredSnapshot, *(columns[name] for name in _StoredSnapshot.__struct_fields__))
    return [_PREFIX + each for each in map(msgspec.msgpack.Encoder().encode, stored)]


def decode(value: bytes) -> Snapshot:
    """Read a value that `parts.Joiner.whole` gave."""
    stored = parse(value)
    others = {field.name: getattr(stored, field.name) for field in _OF_SNAPSHOT}
    settings = decode_settings(stored.settings)
    return Snapshot(states_of([stored]).only(), settings, version=value[0], **others)


def parse(value: bytes) -> Parsed:
    if value and value[0] not in _READABLE:
        raise from_the_future("a snapshot", value[0])
    try:
        return _decoder.decode(memoryview(value)[1:])
    except msgspec.DecodeError as error:
        raise MinerError(f"a snapshot is damaged: {error}") from None


def column(stored: Sequence[Parsed], name: str) -> list[Any]:
    return list(map(attrgetter(name), stored))


def states_of(stored: Sequence[Parsed]) -> KeyStates:
    """The states in one or more snapshots, which must have different keys and equal settings."""
    keys = column(stored, "key")
    texts, standing = Texts.of(keys), None
    window, waiting = (_baskets_in(column(stored, name), texts) for name in _BASKETS)
    if any(events := column(stored, "standing")):
        standing = _decode_standing(events, texts, decode_settings(stored[0].settings))
    scalars = {name: column(stored, name) for name in SCALARS}
    return KeyStates(keys, scalars, window, waiting, standing)


def _segment_of_each(baskets: Baskets) -> list[bytes]:
    """One for each key, even if it has no baskets."""
    encoded = [segments.EMPTY] * baskets.keys.size
    if len(baskets):
        rows = np.arange(len(baskets))
        for key, segment in segments.encode_groups(baskets, rows, baskets.key_numbers, 2**62):
            encoded[key] = segment
    return encoded


def _baskets_in(encoded: list[bytes], keys: Texts) -> Baskets:
    decoded = segments.decode(encoded)
    return in_runs(decoded.baskets, keys, decoded.rows)


def _encode_standing(standing: StandingEvents) -> Iterable[_StoredEvents]:
    events, places = standing.events, standing.places
    is_first = np.diff(events.key_numbers, prepend=-1) > 0
    differences = np.where(is_first, places, np.diff(places, prepend=0)).tolist()
    spans = pairwise([0, *np.cumsum(run_lengths(events)).tolist()])
    own_places = (differences[start:end] for start, end in spans)
    return map(_StoredEvents, _segment_of_each(events), own_places)


def _decode_standing(
    stored: list[_StoredEvents], keys: Texts, settings: WindowSettings
) -> StandingEvents:
    damaged = MinerError("a snapshot is damaged: its events do not fit their places")
    if not all(stored):
        raise damaged
    events = _baskets_in([each.events for each in stored], keys)
    if not len(events):  # a segment without rows has no labels
        events = replace(events, labels=np.zeros(0, LABEL))
    places = [place for each in stored for place in accumulate(each.places)]
    lengths = [len(each.places) for each in stored]
    # The kernels do not check their indexes.
    in_range = not places or (min(places) >= 0 and max(places) < 2**31)
    if events.labels is None or lengths != run_lengths(events).tolist() or not in_range:
        raise damaged
    standing = StandingEvents(events, np.array(places, np.int64), settings)
    if not standing.in_order():
        raise damaged
    return standing
