"""Where an event, or a row of a table, keeps its key, its items and its time."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.declare import duration, nonblank, setting, whole
from stream_miner.settings.grouping import GroupingSettings

NONE = "none"  # as --key or --time: do not look for one


def names(value: Any) -> tuple[str, ...]:
    """Names with commas between them, or in a list."""
    listed = value if isinstance(value, list | tuple) else str(value).split(",")
    return tuple(name for each in listed if (name := str(each).strip()))


def _expression(value: Any) -> str:
    """An expression, or the names of columns, which a library call may give as a list."""
    return nonblank(",".join(names(value)) if isinstance(value, list | tuple) else value)


def _time_format(value: Any) -> str:
    text = str(value)
    if text in ("epoch", "excel"):
        return text
    try:
        if "%" in text:
            datetime.strptime(datetime.now().astimezone().strftime(text), text)
            return text
    except Exception:  # strptime raises re.error for a repeated directive
        pass
    raise ValueError(f"{text!r} is not epoch, excel or a strptime format such as '%d/%m/%Y %H:%M'")


@dataclass(frozen=True)
class MappingSettings(GroupingSettings, BasketSettings):
    split: str | None = setting(
        None, _expression, "The list in one message whose elements are the events.", "PATH"
    )
    where: str | None = setting(
        None, _expression, "Keep only events or rows for which this JMESPath is true.", "TEST"
    )
    key: str | None = setting(
        None,
        _expression,
        "The path or column of the window's key, or none for one window over everything. "
        "Default: the Kafka key, or the field key in a file of events.",
        "PATH",
    )
    items: str | None = setting(
        None, _expression, "The path or column of the items. Default: the field items.", "PATH"
    )
    fields: tuple[str, ...] = setting(
        (), names, "Make an item name=value of each of these fields or columns.", "A,B"
    )
    item_separator: str | None = setting(
        None, str, "Split what --items finds at this text, where one string lists them.", "TEXT"
    )
    time: str | None = setting(
        None,
        _expression,
        "The path or columns of the event time, or none to ignore the field time. "
        "Default: the field time, else the record's timestamp.",
        "PATH",
    )
    time_format: str | None = setting(
        None,
        _time_format,
        "How times are written: a strptime format such as '%d/%m/%Y %H:%M', epoch or excel. "
        "Default: ISO 8601 or epoch numbers.",
        "FORMAT",
    )
    max_future: timedelta = setting(
        timedelta(hours=1),
        duration,
        "For a time window, sessions or periods, refuse events this far ahead of their arrival: "
        "the record's timestamp or the clock, whichever is earlier.",
        "SPAN",
    )
    max_key_length: int = setting(
        1000, whole(1, 100_000), "Refuse a key of more than N bytes in UTF-8.", "N"
    )
