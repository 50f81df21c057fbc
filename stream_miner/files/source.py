"""A file or standard input, unzipped and as UTF-8, whole or in blocks of lines."""

import codecs
import gzip
import logging
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import cast

from stream_miner.errors import InputError

BLOCK = 1 << 20
LONGEST_LINE = 1 << 28
# What Windows saves. Among more encodings than these, guesses on short files are mostly wrong.
_GUESSED = ["cp1252", "utf_16", "utf_16_le", "utf_32"]
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?[\s\[]*\{")

_log = logging.getLogger(__name__)


class Source:
    def __init__(
        self, raw: BufferedReader, encoding: str | None, progress: Callable[[float], None] | None
    ) -> None:
        self._raw = raw
        self._encoding = encoding
        self._progress = progress
        self._size = os.fstat(raw.fileno()).st_size if progress and raw.seekable() else 0
        self._stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw

    def starts_with(self, *magic: bytes) -> bool:
        return self._stream.peek(8).startswith(magic)

    def looks_like_json(self) -> bool:
        """Whether it starts as an object does, or an array of them."""
        return _JSON_START.match(self._stream.peek(64)) is not None

    def read_bytes(self) -> bytes:
        return self._stream.read()

    def read_text(self) -> bytes:
        data = self.read_bytes()
        encoding = self._encoding or _encoding_of(data, is_whole=True)
        if self._encoding or encoding != "utf_8":
            data = data.decode(encoding).encode()
        return data.removeprefix(codecs.BOM_UTF8)

    def blocks(self, *, guess_encoding: bool) -> Iterator[bytes]:
        """Runs of whole lines, each as soon as it has arrived."""
        unfinished = bytearray()
        for piece in self._pieces(guess_encoding):
            end = (piece.rfind(b"\n") + 1) or (piece.rfind(b"\r", 0, -1) + 1)
            if end:
                yield bytes(unfinished) + piece[:end]
                unfinished.clear()
                if self._progress and self._size:
                    self._progress(self._raw.tell() / self._size)
            unfinished += piece[end:]
            if len(unfinished) > LONGEST_LINE:
                raise InputError(f"a line is longer than {LONGEST_LINE >> 20} MiB")
        if unfinished:
            yield bytes(unfinished)

    def _pieces(self, guess_encoding: bool) -> Iterator[bytes]:
        read = self._stream.read if self._raw.seekable() else self._stream.read1
        pieces = iter(lambda: read(BLOCK), b"")
        first = next(pieces, b"")
        encoding = self._encoding
        if encoding is None and (guess_encoding or b"\0" in first[:4]):
            encoding = _encoding_of(first, is_whole=False)
        if encoding is None or (encoding == "utf_8" and not self._encoding):
            yield first.removeprefix(codecs.BOM_UTF8)
            yield from pieces
        else:
            decoder = codecs.getincrementaldecoder(str(encoding))()
            yield decoder.decode(first).lstrip("\ufeff").encode()
            yield from (decoder.decode(piece).encode() for piece in pieces)
            decoder.decode(b"", final=True)


@contextmanager
def open_source(
    path: str, encoding: str | None, progress: Callable[[float], None] | None = None
) -> Iterator[Source]:
    """Whatever goes wrong while the source is read is an InputError that names it."""
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            yield Source(cast(BufferedReader, raw), encoding, progress)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        except UnicodeError as error:
            used = getattr(error, "encoding", encoding)
            raise InputError(f"{name}: the text is not {used}: give its --encoding") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{name}: the gzip data is damaged: {error}") from None
        except OSError as error:
            raise InputError(f"{name}: {error.strerror or error}") from None


def _encoding_of(data: bytes, is_whole: bool) -> str:
    """Valid UTF-8 is never left to a guess, which takes some short texts for UTF-16."""
    try:
        codecs.utf_8_decode(data, "strict", is_whole)  # a block may end within a character
        if b"\0" not in data[:4]:
            return "utf_8"
    except UnicodeDecodeError:
        pass
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_GUESSED).best()
    if best is None:
        raise InputError("the text is not UTF-8: give its --encoding, such as cp1251 or gbk")
    if not best.bom:
        _log.warning("The text is not UTF-8. Reading it as %s; see --encoding.", best.encoding)
    return best.encoding
