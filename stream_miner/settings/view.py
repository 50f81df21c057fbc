"""Which output topic `view` and `tail` follow, and from where."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, duration, setting, switch, whole
from stream_miner.settings.kafka import topic_name

OFF = "off"  # in place of a topic


def optional_topic(value: object) -> str:
    return "" if value == "" else topic_name(value)


def starting_point(value: Any) -> str | timedelta:
    if value in ("beginning", "end"):
        return str(value)
    try:
        return duration(value)
    except ValueError:
        raise ValueError(f"{value!r} is not beginning, end, or a span such as 15m") from None


@dataclass(frozen=True)
class FollowSettings(Settings):
    output: str | None = setting(
        None, topic_name, "The worker's output topic. Default: that of --app.", "TOPIC"
    )
    start: str | timedelta | None = setting(
        None,
        starting_point,
        "Read from the beginning, the end, or a span ago: 25h. "
        "Default: the beginning, but the end when tail follows changes.",
        "beginning|end|SPAN",
    )

    @property
    def topic(self) -> str:
        if self.output is None:
            raise InputError("name the worker's output topic with --output TOPIC")
        return self.output


@dataclass(frozen=True)
class ViewSettings(FollowSettings):
    signals_topic: str = setting(
        "",
        optional_topic,
        "Show the signals of this topic, or none. Default: those of --app.",
        "TOPIC|off",
    )
    table_memory: int = setting(
        1000,
        whole(1),
        "Past about MB megabytes of tables, drop those that changed longest ago.",
        "MB",
    )


@dataclass(frozen=True)
class TailSettings(FollowSettings):
    # Not --key: that is the worker's mapping, and one file or environment may serve both.
    only_key: str | None = setting(None, str, "Print the changes of this key alone.", "KEY")
    table: str | None = setting(
        None,
        str,
        "Show this key's table, in place of changes. Give '' for events without a key.",
        "KEY",
    )
    rows: int | None = setting(
        None,
        whole(1),
        "Show the N most frequent itemsets. Default: what fits the screen, or all in a pipe.",
        "N",
    )
    once: bool = setting(False, switch, "Stop at what is now the end of the topic.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.table is not None and self.only_key is not None:
            raise InputError("give --table or --only-key, not both")
