"""A signal as a message, and the signal settings as they are stored. See docs/signals.md."""

from dataclasses import fields

import msgspec

from stream_miner.errors import InputError, MinerError
from stream_miner.settings.declare import spell
from stream_miner.settings.signals import SignalSettings
from stream_miner.signals.signal import FORMAT, EvidencePoint, Signal

__all__ = ["EvidencePoint", "Signal", "decode", "decode_settings", "encode", "encode_settings"]


class _Header(msgspec.Struct):
    format: int = FORMAT


_decode_header = msgspec.json.Decoder(_Header).decode
_decode_signal = msgspec.json.Decoder(Signal).decode


def encode(signal: Signal) -> bytes:
    return msgspec.json.encode(signal)


def decode(value: bytes) -> Signal:
    """Raises InputError for anything else."""
    try:
        if (version := _decode_header(value).format) != FORMAT:
            raise InputError(f"a signal has format {version}, which this release cannot read")
        return _decode_signal(value)
    except (UnicodeError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a signal: {error}") from None


def encode_settings(settings: SignalSettings) -> str:
    """Each value spelt as on the command line, so equal settings have the same text."""
    values = {field.name: getattr(settings, field.name) for field in fields(SignalSettings)}
    spelt = {name: spell(value) for name, value in values.items() if value is not None}
    return msgspec.json.encode(spelt, order="sorted").decode()


def decode_settings(text: str) -> SignalSettings:
    try:
        return SignalSettings(**msgspec.json.decode(text))
    except (TypeError, ValueError) as error:
        raise MinerError(f"this release cannot use the stored settings {text}: {error}") from None
