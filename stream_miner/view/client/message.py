"""Reads the head of a change message. Its changes stay as bytes, for the compiled fold."""

from typing import Annotated

import msgspec

from stream_miner.errors import InputError

_Natural = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)]


class _Head(msgspec.Struct, gc=False):
    key: str
    seq: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    time: str | None
    size: _Natural
    min_count: _Natural
    limited: bool
    total: _Natural
    reset: bool
    part: _Natural
    parts: _Natural


class Message(_Head):
    """The fields of a change message other than its three lists, and the whole of it as `text`."""

    text: bytes

    @property
    def drops_key(self) -> bool:
        return self.reset and self.size == 0


_decode_head = msgspec.json.Decoder(_Head).decode


def read_message(text: bytes) -> Message:
    try:
        head = _decode_head(text.decode())
        if b"\\" in text and (b"\\u" in text or b"\\/" in text):
            # The fold knows an item by its spelling, and these escapes allow more than one.
            text = msgspec.json.encode(msgspec.json.decode(text))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a change message: {error}") from None
    return Message(*msgspec.structs.astuple(head), text)  # type: ignore[call-arg]
