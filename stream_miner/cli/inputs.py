"""Every command that takes files reads them here, and so gives the warnings of `check`."""

import logging
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

import click

from stream_miner.cli.main import printable
from stream_miner.cli.options import Files
from stream_miner.cli.progress import progress_bar
from stream_miner.errors import InputError
from stream_miner.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_miner.columns.baskets import Baskets
    from stream_miner.tools.check.samples import Sample

_SAMPLE = 50_000  # as many as `check` looks at by default
# Less than `check` takes, so that the warnings cost little beside reading.
_MOST_ITEMS = 500_000
_EVENTS_TO_PROPOSE_FROM = 2000


def read_baskets(files: Files, settings: FileSettings) -> "Baskets":
    """The whole baskets of the files, as they stand after the last event."""
    from stream_miner.files.whole_baskets import joined

    with progress_bar("Reading") as progress:
        return joined(read_chunks(files, settings, progress=progress), settings)


def read_chunks(
    files: Files,
    settings: FileSettings,
    *,
    span: timedelta | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator["Baskets"]:
    """As `files.reading.read_file`, with warnings as soon as there is a sample to judge."""
    from stream_miner.files.reading import Reader
    from stream_miner.tools.check.samples import Sample

    collect_notices(print_warning)
    sample = Sample(room=_SAMPLE, events_to_propose_from=_EVENTS_TO_PROPOSE_FROM)
    chunks = Reader(settings, span, progress, sample.map_and_keep).chunks(files)
    items = 0
    try:
        for chunk in chunks:
            sample.take(chunk)
            yield from filter(None, [chunk.baskets])
            items += len(chunk.baskets.items)
            if not sample.room or items > _MOST_ITEMS:
                sample.room = 0
                break
    except InputError:
        _warn(sample, settings)  # which may name the cure
        raise
    _warn(sample, settings)
    del sample
    yield from filter(None, (chunk.baskets for chunk in chunks))


def _warn(sample: "Sample", settings: FileSettings) -> None:
    from stream_miner.tools.check.warnings import warnings_about

    for warning in warnings_about(sample, sample.whole_baskets(settings), settings):
        print_warning(warning)


def print_warning(warning: str) -> None:
    click.echo(f"stream-miner: {printable(warning)}", err=True)


class _Notices(logging.Handler):
    def __init__(self, take: Callable[[str], None]) -> None:
        super().__init__()
        self._take = cache(take)  # so that a folder of files does not repeat one

    def emit(self, record: logging.LogRecord) -> None:
        self._take(record.getMessage())


def collect_notices(take: Callable[[str], None]) -> None:
    """Pass on what the readers say of their choices, which the library logs."""
    logging.getLogger("stream_miner.files").handlers = [_Notices(take)]
