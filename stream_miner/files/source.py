"""One file's content, decompressed and as UTF-8, whole or in blocks of lines."""

import codecs
import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from io import BufferedReader, BytesIO
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO, cast

from stream_miner.errors import InputError

BLOCK = 1 << 20
LONGEST_LINE = 1 << 28
ALWAYS_UNPACKED = 1 << 28  # bytes; past this, a file may grow only by the factor below
MOST_GROWTH = 200
_HEAD = 1 << 16

_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ": "lzma",
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": (
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    ),
}
_COMPRESSED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd)$")

_log = logging.getLogger(__name__)


class Allowance:
    """How many more bytes a file may unpack to. A few kilobytes could otherwise fill the memory."""

    def __init__(self, packed: float) -> None:
        self._left = max(ALWAYS_UNPACKED, MOST_GROWTH * packed)

    def require(self, size: int) -> None:
        if size > self._left:
            raise InputError(
                f"it unpacks to over {ALWAYS_UNPACKED >> 20} MiB and over {MOST_GROWTH} times its "
                "size: if that is expected, unpack it, or save it as CSV"
            )

    def spend(self, size: int) -> None:
        self.require(size)
        self._left -= size


@dataclass
class Source:
    name: str
    raw: BufferedReader
    allowance: Allowance
    encoding: str | None = None
    on_block: Callable[[], None] = lambda: None
    folder_columns: dict[str, str] = field(default_factory=dict)  # from names like store=north

    def notice(self, message: str) -> None:
        _log.warning("%s: %s", self.name, message)

    @cached_property
    def first_bytes(self) -> bytes:
        return self._read()

    @cached_property
    def head(self) -> list[str]:
        """The first lines, by which to tell the layout."""
        encoding = self.encoding or _encoding_of(_whole_lines(self.first_bytes))
        text = self.first_bytes[:_HEAD].decode(encoding, "ignore").replace("\ufeff", "")
        return re.split(r"\r\n?|\n", text, maxsplit=200)[:200]

    @cached_property
    def has_only_numbers(self) -> bool:
        """Whether it starts with only digits and spaces, as FIMI's files do. They skip checks."""
        return not self.first_bytes[:_HEAD].translate(None, b"0123456789 \t\r\n")

    def read_bytes(self) -> bytes:
        return b"".join(self._pieces())

    def seekable(self) -> BinaryIO:
        if self._stream is self.raw and self.raw.seekable():
            self.raw.seek(0)
            return self.raw
        return BytesIO(self.read_bytes())

    def read_text(self) -> bytes:
        data = self.read_bytes()
        return _without_marks(b"".join(self._as_utf8(iter([data]), _encoding_of, data)))

    def blocks(self, *, is_json: bool = False) -> Iterator[bytes]:
        """Runs of whole lines, each as soon as it has arrived."""
        # JSON is always Unicode, so a stray byte spoils its own line and no other.
        detect = json.detect_encoding if is_json else _encoding_of
        unfinished = bytearray()
        for piece in self._as_utf8(self._pieces(), detect, _whole_lines(self.first_bytes)):
            end = (piece.rfind(b"\n") + 1) or (piece.rfind(b"\r", 0, -1) + 1)
            if end:
                yield _without_marks(b"".join([unfinished, memoryview(piece)[:end]]))
                unfinished.clear()
            unfinished += piece[end:]
            if len(unfinished) > LONGEST_LINE:
                raise InputError(f"a line is longer than {LONGEST_LINE >> 20} MiB")
        if unfinished:
            yield _without_marks(bytes(unfinished))

    def _as_utf8(
        self, pieces: Iterator[bytes], detect: Callable[[bytes], str], sample: bytes
    ) -> Iterator[bytes]:
        encoding = codecs.lookup(self.encoding or detect(sample)).name
        if not self.encoding and encoding.startswith("utf-8"):
            return pieces
        if not self.encoding and not encoding.startswith("utf"):
            self.notice(f"the text is not UTF-8. Reading it as {encoding}; see --encoding")
        return map(str.encode, codecs.iterdecode(pieces, encoding))

    def _pieces(self) -> Iterator[bytes]:
        return chain([self.first_bytes], iter(self._read, b""))

    def _read(self) -> bytes:
        try:
            piece = self._stream.read(BLOCK) if self.raw.seekable() else self._stream.read1(BLOCK)
        except Exception as error:  # each decompressor has errors of its own
            if isinstance(error, OSError) and error.errno:
                raise
            raise InputError(f"the compressed data is damaged: {error}") from None
        self.allowance.spend(len(piece))
        self.on_block()
        return piece

    @cached_property
    def _stream(self) -> BufferedReader:
        for magic, module in _COMPRESSIONS.items():
            if re.match(magic, self.raw.peek(10)):
                return cast(BufferedReader, import_module(module).open(self.raw))
        return self.raw


def suffix_of(name: str) -> str:
    """The end of a name that tells its layout: `.csv` of `a.CSV.gz`."""
    return PurePath(_COMPRESSED.sub("", name.lower())).suffix


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Whatever goes wrong while a file is read is an InputError that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except UnicodeError as error:
        used = getattr(error, "encoding", "in that encoding")
        raise InputError(f"{name}: the text is not {used}: give its --encoding") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None


def _encoding_of(data: bytes) -> str:
    """The first encoding that fits: a BOM's, then UTF-8, then Windows-1252."""
    from charset_normalizer import from_bytes

    known = ["utf_8", "utf_16", "utf_32", "cp1252"]
    # With a chunk size of 0, the library does not rank encodings by how their text looks.
    match = from_bytes(data, 1, 0, cp_isolation=known, preemptive_behaviour=False).best()
    if match is None:
        raise InputError("the text is not UTF-8: give its --encoding, such as cp1251 or gbk")
    return match.encoding


def _whole_lines(block: bytes) -> bytes:
    """Cut a long block, which may end within a character, at an even length, as UTF-16 needs."""
    end = max(block.rfind(b"\n"), block.rfind(b"\r"))
    return block[: end + end % 2] if end > 0 and len(block) >= min(BLOCK, 4096) else block


def _without_marks(text: bytes) -> bytes:
    """Files that were joined with `cat` have a byte order mark at the start of each."""
    return text.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8[:1] in text else text
