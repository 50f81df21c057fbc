"""A request to forget a key is a record of the routed log, so it has a place among the baskets."""

from collections.abc import Iterable
from typing import NamedTuple

from stream_miner.events.parts import Write
from stream_miner.events.routed import RoutedRecord

_HEADER = "forget"
_EMPTY_SEGMENT = b"SM\x01"


class ForgetRequest(NamedTuple):
    key: str
    offset: int  # it covers the key's baskets before this


def forget_request(key: str) -> Write:
    return Write(None, _EMPTY_SEGMENT, [(_HEADER, key.encode())])


def forget_requests_in(records: Iterable[RoutedRecord]) -> list[ForgetRequest]:
    return [
        ForgetRequest((key or b"").decode(errors="replace"), record.offset)
        for record in records
        if record.value == _EMPTY_SEGMENT
        for name, key in record.headers
        if name == _HEADER
    ]
