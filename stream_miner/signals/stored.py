"""What is kept for a key whose signals fire or have lately resolved, and its form in a snapshot."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.errors import MinerError
from stream_miner.jit.dialect import Records
from stream_miner.signals.parameters import MOST_ITEMS
from stream_miner.signals.signal import Signal
from stream_miner.signals.watches import FIRING, MOST_POINTS, WATCH, Watch

_VERSION = 1

SignalName = tuple[int, ...]  # tells a key's signals apart


class KeySignals(NamedTuple):
    watches: Records
    firing: dict[SignalName, Signal]  # as they were sent


def name_of(watch: Watch) -> SignalName:
    return int(watch["fired_seq"]), *watch["hashes"].tolist()


_decoder = msgspec.msgpack.Decoder(tuple[bytes, list[Signal]])


def encode(state: KeySignals) -> bytes:
    firing = [state.firing[name_of(watch)] for watch in _firing(state.watches)]
    return bytes([_VERSION]) + msgspec.msgpack.encode((state.watches.tobytes(), firing))


def decode(value: bytes) -> KeySignals:
    if value[0] != _VERSION:
        raise MinerError(f"stored signals have format {value[0]}, which this release cannot read")
    try:
        records, firing = _decoder.decode(memoryview(value)[1:])
        watches = np.frombuffer(records, WATCH).copy()
        names = [name_of(watch) for watch in _firing(watches)]
        # The kernels do not check their indexes.
        for field, most in (("length", MOST_ITEMS), ("points", MOST_POINTS)):
            if ((watches[field] < 0) | (watches[field] > most)).any():
                raise ValueError(f"`{field}` is out of range")
        return KeySignals(watches, dict(zip(names, firing, strict=True)))
    except (ValueError, msgspec.DecodeError) as error:
        raise MinerError(f"stored signals are damaged: {error}") from None


def _firing(watches: Records) -> Records:
    firing: Records = watches[watches["state"] == FIRING]
    return firing
