"""From paths to the files that they stand for: themselves, or those in a folder or an archive."""

import math
import os
import re
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import Any, cast
from urllib.parse import unquote

from stream_miner.errors import InputError
from stream_miner.files.options import no_effect
from stream_miner.files.source import Allowance, Source, naming, suffix_of
from stream_miner.settings.files import FileSettings

# Hidden files, Spark's _SUCCESS, macOS's __MACOSX, Excel's lock files and notes for people.
_NOT_DATA = re.compile(r"(^|/)(\.[^/]|_[^=/]*(/|$)|~\$|(readme|licen[cs]e)[^/]*$)", re.IGNORECASE)
_TABLE_LOG = re.compile(r"(^|/)(_delta_log/|\.hoodie/)|\.metadata\.json$")
_WORKBOOK_PARTS = (b"[Content_Types].xml", b"_rels/.rels", b"xl/workbook", b"mimetypeapplication/")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def open_sources(
    paths: Sequence[str], settings: FileSettings, progress: Callable[[float], None] | None
) -> Generator[Source]:
    """Each source must be read before the next is asked for."""
    files = [each for path in paths for each in _files_at(path, settings)]
    has_members = any(path != "-" and Path(path).is_dir() for path in paths)
    for done, (path, columns) in enumerate(files):
        name = "standard input" if path == "-" else path
        with (
            naming(name),
            nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as raw,
        ):
            size = (raw.seekable() and os.fstat(raw.fileno()).st_size) or math.inf
            source = Source(name, cast(BufferedReader, raw), Allowance(size), settings.encoding)
            source.folder_columns = columns
            if progress and size < math.inf:
                source.on_block = partial(_report, progress, raw, size, done, len(files))
            if is_archive(source):
                has_members = True
                yield from _members(source, settings)
            else:
                yield source
    if not has_members:
        no_effect(settings, "a file that is no folder or archive", "member")


def is_workbook(source: Source) -> bool:
    start = source.first_bytes
    if start.startswith(b"PK\x03\x04"):  # all but the old .xls are zip archives
        is_named = suffix_of(source.name) in (".xlsx", ".xlsm", ".xlsb", ".ods")
        return is_named or start[30:].startswith((*_WORKBOOK_PARTS, b"xl/", b"docProps/"))
    return start.startswith(b"\xd0\xcf\x11\xe0")


def is_archive(source: Source) -> bool:
    start = source.first_bytes
    is_zip = start.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_workbook(source)
    return is_zip or start[257:263] in (b"ustar\0", b"ustar ")


def _report(
    progress: Callable[[float], None], raw: Any, size: float, done: int, files: int
) -> None:
    progress((done + raw.tell() / size) / files)


def _files_at(path: str, settings: FileSettings) -> list[tuple[str, dict[str, str]]]:
    with naming(path):
        if path == "-" or not (folder := Path(path)).is_dir():
            return [(path, {})]
        found = (each for each in folder.rglob("*") if each.is_file())
        names = _chosen([each.relative_to(folder).as_posix() for each in found], settings)
    return [(str(folder / name), _folder_columns(name)) for name in names]


def _members(archive: Source, settings: FileSettings) -> Iterator[Source]:
    import tarfile
    import zipfile
    import zlib

    unpack: Callable[[str], Any]
    try:
        if archive.first_bytes.startswith(b"PK"):
            zipped = zipfile.ZipFile(archive.seekable())
            sizes = {each.filename: each.file_size for each in zipped.filelist if not each.is_dir()}
            unpack = zipped.open
        else:
            tar = tarfile.TarFile(fileobj=archive.seekable())
            sizes = {each.name: each.size for each in tar if each.isfile()}
            unpack = tar.extractfile
        names = _chosen(list(sizes), settings)
        archive.allowance.require(sum(sizes[name] for name in names))
        for name in names:
            with cast(BufferedReader, unpack(name)) as raw:
                yield replace(
                    archive,
                    name=f"{archive.name}/{name}",
                    raw=raw,
                    folder_columns=_folder_columns(name),
                )
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"the archive cannot be read: {error}") from None


def _chosen(names: list[str], settings: FileSettings) -> list[str]:
    """The data files among a folder's or an archive's, with part-2 before part-10."""
    if any(map(_TABLE_LOG.search, names)):
        raise InputError(
            "this is a Delta, Hudi or Iceberg table, whose files also hold deleted rows: "
            "export it as plain Parquet"
        )
    data = sorted((name for name in names if not _NOT_DATA.search(name)), key=_natural_order)
    listing = ", ".join(map(repr, data[:10])) + (" and more" if len(data) > 10 else "")
    if patterns := settings.member:
        data = [name for name in data if any(map(PurePosixPath(name).match, patterns))]
        if not data:
            raise InputError(f"--member matches none of its files: {listing}")
    elif len(set(map(suffix_of, data))) > 1:
        raise InputError(f"it holds files of several kinds: choose with --member, of {listing}")
    elif not data:
        raise InputError("it holds no data file")
    return data


def _natural_order(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name)


def _folder_columns(name: str) -> dict[str, str]:
    """Spark, Hive and pandas keep a partition's column in its folder's name: `store=north`."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return {unquote(column): unquote(value).replace(_NO_VALUE, "") for column, value in pairs}
