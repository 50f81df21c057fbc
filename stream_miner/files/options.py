"""No option is ignored in silence: one that the input has no use for is refused or reported."""

import logging
from datetime import timedelta

from stream_miner.errors import InputError
from stream_miner.settings.declare import flag_of
from stream_miner.settings.files import FileSettings
from stream_miner.settings.grouping import GROUPING_NAMES
from stream_miner.settings.mapping import NONE

TEXT_OPTIONS = ("no_header", "skip_lines", "comment", "delimiter", "encoding")
TABLE_OPTIONS = ("decimal", "fill_down")

_log = logging.getLogger(__name__)


def refuse(settings: FileSettings, what: str, *names: str) -> None:
    """For options without which the result would not be the one that was asked for."""
    for flag in _given(settings, names):
        raise InputError(f"{flag} does not apply to {what}")


def no_effect(settings: FileSettings, what: str, *names: str) -> None:
    """For options that only say how the input is written. One --config may serve several files."""
    for flag in _given(settings, names):
        _log.warning("%s has no effect on %s", flag, what)


def refuse_columns(settings: FileSettings, what: str, span: timedelta | None) -> None:
    """For input that holds nothing but items."""
    options = ("split", "where", "key", "items", "fields", "item_separator", "time")
    refuse(settings, f"{what}, which has no fields or columns", *options, *GROUPING_NAMES)
    if span:
        raise InputError(f"a time window needs times, and {what} has none")
    no_effect(settings, what, "time_format", *TABLE_OPTIONS)


def _given(settings: FileSettings, names: tuple[str, ...]) -> list[str]:
    values = ((name, getattr(settings, name)) for name in names)
    return [flag_of(name) for name, value in values if value and value not in (NONE, (NONE,))]
