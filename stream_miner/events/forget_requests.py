"""Requests to forget a key. Each is a record of the routed log, in order with the baskets."""

from collections.abc import Iterable
from typing import NamedTuple

from stream_miner.events import segments
from stream_miner.events.parts import Write
from stream_miner.events.routed import RoutedRecord

_HEADER = "forget"


class ForgetRequest(NamedTuple):
    key: str
    offset: int  # the key's baskets before this offset are to be forgotten


def forget_request(key: str) -> Write:
    return Write(None, segments.EMPTY, [(_HEADER, key.encode())])


def forget_requests_in(records: Iterable[RoutedRecord]) -> list[ForgetRequest]:
    return [
        ForgetRequest((key or b"").decode(errors="replace"), record.offset)
        for record in records
        if record.value == segments.EMPTY
        for name, key in record.headers
        if name == _HEADER
    ]
