"""Prints a report: as one JSON object, or as several small tables."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from stream_miner.cli.output import RowWriter, format_of, write_bytes
from stream_miner.errors import InputError
from stream_miner.settings.output import OutputSettings

R = TypeVar("R", bound=msgspec.Struct)

Section = tuple[Sequence[str], Sequence[Sequence[Any]]]  # columns, and rows


def print_report(
    report: R, sections: Callable[[R], Iterable[Section]], printing: OutputSettings
) -> None:
    """A section without rows is left out."""
    if format_of(printing) == "jsonl":
        return write_bytes([msgspec.json.encode(report) + b"\n"])
    for index, (columns, rows) in enumerate(each for each in sections(report) if each[1]):
        write_bytes([b"\n"] if index else [])
        RowWriter(columns, printing).write(rows)


def checked_key(key: str) -> str:
    """The shell can pass bytes that no key has."""
    try:
        key.encode()
    except UnicodeEncodeError:
        raise InputError(f"the key {key!r} is not UTF-8") from None
    return key
