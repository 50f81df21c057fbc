"""A key's window as stored in the snapshots topic. See docs/formats.md."""

from dataclasses import MISSING, dataclass, fields, replace

import msgspec
import numpy as np

from stream_miner.columns.baskets import LABEL
from stream_miner.errors import MinerError
from stream_miner.events import segments
from stream_miner.events.parts import from_the_future
from stream_miner.events.stored_settings import decode_settings, encode_settings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.key_state import KeyState, StandingEvents

VERSION = 2
_READABLE = (1, VERSION)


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
    release: int = 0  # the state lacks what the merge released after this, whatever its offset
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
_StoredSnapshot = msgspec.defstruct(
    "_StoredSnapshot",
    [
        *(
            (f.name, f.type) if f.default is MISSING else (f.name, f.type, f.default)
            for f in (*_OF_STATE, *_OF_SNAPSHOT)
        ),
        ("settings", str),
        *((name, bytes) for name in _BASKETS),
        ("standing", _StoredEvents | None, None),
    ],
    kw_only=True,
    omit_defaults=True,
)
_decoder = msgspec.msgpack.Decoder(_StoredSnapshot)


def encode(snapshot: Snapshot) -> bytes:
    stored = _StoredSnapshot(
        **{field.name: getattr(snapshot.state, field.name) for field in _OF_STATE},
        **{field.name: getattr(snapshot, field.name) for field in _OF_SNAPSHOT},
        **{name: segments.encode(getattr(snapshot.state, name)) for name in _BASKETS},
        settings=encode_settings(snapshot.settings),
        standing=_encode_standing(standing) if (standing := snapshot.state.standing) else None,
    )
    return bytes([VERSION]) + msgspec.msgpack.encode(stored)


def decode(value: bytes) -> Snapshot:
    """Read a value that `parts.Joiner.whole` gave."""
    if value and value[0] not in _READABLE:
        raise from_the_future("a snapshot", value[0])
    try:
        stored = msgspec.structs.asdict(_decoder.decode(memoryview(value)[1:]))
    except msgspec.DecodeError as error:
        raise MinerError(f"a snapshot is damaged: {error}") from None
    stored |= {name: segments.decode([stored[name]]).baskets for name in _BASKETS}
    settings = decode_settings(stored["settings"])
    stored["standing"] = stored["standing"] and _decode_standing(stored["standing"], settings)
    state = KeyState(**{field.name: stored[field.name] for field in fields(KeyState)})
    extras = {field.name: stored[field.name] for field in _OF_SNAPSHOT}
    return Snapshot(state, settings, version=value[0], **extras)


def _encode_standing(standing: StandingEvents) -> _StoredEvents:
    differences = np.diff(standing.places, prepend=0)
    return _StoredEvents(segments.encode(standing.events), differences.tolist())


def _decode_standing(stored: _StoredEvents, settings: WindowSettings) -> StandingEvents:
    events = segments.decode([stored.events]).baskets
    if not len(events):  # a segment without rows has no labels
        events = replace(events, labels=np.zeros(0, LABEL))
    differences = np.array(stored.places)
    places = differences.astype(np.int64).cumsum()
    # The kernels do not check their indexes.
    in_order = (differences[1:] <= 0).all() and ((places >= 0) & (places < 2**31)).all()
    if events.labels is None or len(places) != len(events) or not in_order:
        raise MinerError("a snapshot is damaged: its events do not fit their places")
    return StandingEvents(events, places, settings)
