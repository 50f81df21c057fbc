"""What the mapper asks of a decoder. A new format is one more class with these methods."""

from collections.abc import Callable, Sequence
from typing import Protocol

from stream_miner.decoding.packed_records import RecordColumns
from stream_miner.decoding.records import Documents, Record
from stream_miner.decoding.scanning.plan import ScanPlan
from stream_miner.decoding.scanning.scan import Scan
from stream_miner.decoding.shape import Shape


class DecoderUnavailableError(ConnectionError):
    """The records may be good, but cannot be decoded now: a schema registry is down, say.

    It passes through the mapper and the router. As after any lost connection, the worker commits
    nothing, waits, and reads the same records again.
    """

    def __init__(self, message: str, trouble: Callable[[], str | None] = lambda: None) -> None:
        """`trouble` says at once what is still wrong, or None when it is time to try again."""
        super().__init__(message)
        self.trouble = trouble


class Decoder(Protocol):
    def decode(self, records: Sequence[Record]) -> Documents:
        """A document for each record, in JSON's types: dict, list, str, int, float, bool, None.

        A record that can never be decoded, or has no value, gets None and is rejected. It never
        affects another. A decoder that also decodes keys returns records that hold them as UTF-8.
        """

    def scan(self, columns: RecordColumns, plan: ScanPlan) -> Scan | None:
        """What the plan asks for, of the records that a scanner can read. None if it reads none.

        It must be what `decode` would give there. The other records go to `decode`.
        """

    def with_keys(self) -> "Decoder":
        """A decoder that decodes the records' keys too, if this format has encoded keys."""

    def narrowed(self, shape: Shape) -> "Decoder | None":
        """A faster decoder that skips what the shape lacks, or None if this format has none.

        Where the shape has fields, its documents hold the shape's attributes in place of a dict.
        """
