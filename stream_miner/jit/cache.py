"""Keeps kernels' machine code on disk. Code that is stale, damaged or missing is compiled again."""

import hashlib
import logging
import pickle
import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

# Parsing each module would cost a short command a tenth of its time.
_IMPORT = re.compile(r"^from ((?:stream_miner|batch)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = 4

_log = logging.getLogger(__name__)


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Where no folder can be written, code that was compiled earlier can still be read."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Any:
        chosen = caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else cls
        return chosen(function, source)


class _Locations(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CacheImpl._locator_classes, _ReadOnlyLocator)


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A file for each signature, which starts with a checksum and the stamp of its source.

    numba's own files have no checksum, and its index may point to code that is not yet replaced.
    """

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, stamped = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != _checksum(stamped) or not stamped.startswith(self._source_stamp):
            return None
        stored_key, code = pickle.loads(stamped.removeprefix(self._source_stamp))
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        stamped = self._source_stamp + serialize.dumps((key, code))
        with self._open_for_write(self._path(key)) as file:
            file.write(_checksum(stamped) + stamped)

    def _path(self, key: Any) -> Path:
        variant = hashlib.sha256(repr((key, numba.config.BOUNDSCHECK)).encode()).hexdigest()[:16]
        return Path(self._cache_path, self._index_name).with_suffix(f".{variant}.nbc")


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Locations

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba's own stamp covers one file, and so would keep a callee that changed in another.
        stamp = f"{fingerprint(Path(function.__code__.co_filename))} {numba.__version__}\n"
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp.encode())
        self.before_loading: list[Callable[[Any], None]] = []  # each is given the signature

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without first importing all of the compiler, which is most of a short run."""
        for prepare in self.before_loading:
            prepare(signature)
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._save_overload(signature, compiled)
        except OSError as error:
            _warn_once(error.strerror)


@cache
def _warn_once(cause: str) -> None:
    _log.warning(
        "Compiled code cannot be saved (%s), so the next run will compile it again. "
        "Set NUMBA_CACHE_DIR to a folder that can be written.",
        cause,
    )


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


@cache
def fingerprint(source: Path, root: Path = Path(__file__).parents[2]) -> str:
    """A hash of a module and of all that it imports from this project, directly or not."""
    found, unread = {source}, [source]
    while unread:
        imported = imports_of(unread.pop(), root) - found
        found |= imported
        unread += imported
    return hashlib.sha256(b"".join(sorted(map(_hash_of, found)))).hexdigest()


@cache
def _hash_of(source: Path) -> bytes:
    return hashlib.sha256(source.read_bytes()).digest()


@cache
def imports_of(source: Path, root: Path) -> frozenset[Path]:
    """The project's modules that a module names in `from ... import ...`, at its top level."""
    modules = []
    for package, names in _IMPORT.findall(source.read_text("utf-8")):
        place = root.joinpath(*package.split("."))
        modules += [place.with_suffix(".py")]
        modules += [place / f"{name}.py" for name in re.findall(r"\w+", names) if place.is_dir()]
    return frozenset(filter(Path.exists, modules))
