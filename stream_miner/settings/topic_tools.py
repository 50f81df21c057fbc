"""The settings of `check` and `produce`, the two commands that prepare a worker's input."""

from dataclasses import dataclass
from typing import Any

from stream_miner.settings.declare import Settings, exact, setting, whole
from stream_miner.settings.kafka import topic_name


def _rate(value: Any) -> float:
    if not exact(value):
        raise ValueError("it must be above zero")
    return float(exact(value))


@dataclass(frozen=True)
class CheckSettings(Settings):
    topic: str | None = setting(None, topic_name, "Sample this topic in place of a file.", "TOPIC")
    sample: int = setting(
        50_000,
        whole(1),
        "Look at a topic's newest N records, or a file's first N. A table is read whole.",
        "N",
    )


@dataclass(frozen=True)
class ProduceSettings(Settings):
    topic: str | None = setting(None, topic_name, "The topic to write to.", "TOPIC")
    topic_partitions: int = setting(
        4, whole(1, 10_000), "The topic's partitions, if it has to be created.", "N"
    )
    rate: float | None = setting(
        None, _rate, "Send N events a second. Default: as fast as possible.", "N"
    )
