"""Options that a layout has no use for are refused, where ignoring them would mislead."""

from datetime import timedelta

from stream_miner.errors import InputError
from stream_miner.settings.declare import flag_of
from stream_miner.settings.files import FileSettings
from stream_miner.settings.grouping import GROUPING_NAMES
from stream_miner.settings.mapping import NONE


def refuse(settings: FileSettings, what: str, *names: str) -> None:
    for name in names:
        if getattr(settings, name) not in (None, (), NONE):
            raise InputError(f"{flag_of(name)} does not apply to {what}")


def refuse_columns(settings: FileSettings, what: str, span: timedelta | None) -> None:
    """For input that holds nothing but items."""
    options = ("split", "where", "key", "items", "fields", "item_separator", "time")
    refuse(settings, f"{what}, which has no fields or columns", *options, *GROUPING_NAMES)
    if span:
        raise InputError(f"a time window needs times, and {what} has none")
