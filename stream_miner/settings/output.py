"""How a command prints its results."""

from dataclasses import dataclass

from stream_miner.settings.declare import Settings, one_of, setting


@dataclass(frozen=True)
class OutputSettings(Settings):
    format: str | None = setting(
        None,
        one_of("table", "jsonl", "csv"),
        "How to print results. Default: a table on a terminal, JSON Lines in a pipe.",
        "table|jsonl|csv",
    )
