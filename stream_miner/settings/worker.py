"""What a worker reads and writes, and how it paces its commits."""

from dataclasses import dataclass
from datetime import timedelta

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, duration, setting, switch, whole
from stream_miner.settings.view import optional_topic, starting_point


@dataclass(frozen=True)
class WorkerSettings(Settings):
    input: str = setting("", optional_topic, "The topic of events.", "TOPIC")
    output: str = setting("", optional_topic, "The topic for change messages.", "TOPIC")
    rows_topic: str = setting(
        "",
        optional_topic,
        "Also publish each table's rows here, as upserts and tombstones for a database. "
        "The app keeps this until it is given another, or off.",
        "TOPIC|off",
    )
    signals_topic: str = setting(
        "",
        optional_topic,
        "Look for signals, and publish them here. "
        "The app keeps this until it is given another, or off.",
        "TOPIC|off",
    )
    input_start: str | timedelta | None = setting(
        None,
        starting_point,
        "Where a new app begins to read: the beginning, the end, or a span ago, such as 2h. "
        "Default: the beginning.",
        "beginning|end|SPAN",
    )
    partitions: int | None = setting(
        None,
        whole(1, 1024),
        "Partitions of the topics that the first worker creates. "
        "Default: half of the input's, from 4 to 16.",
        "N",
    )
    revision: int = setting(
        0, whole(0), "Raise this to replace the window settings that the app has stored.", "N"
    )
    key_ttl: timedelta | None = setting(
        None,
        duration,
        "Drop a key that receives nothing for so long. Default: a time window's span, else never.",
        "SPAN",
    )
    max_keys: int = setting(
        250_000, whole(1), "Refuse events of new keys in a routed partition that has N keys.", "N"
    )
    max_bad_events: int = setting(
        1000, whole(1), "Stop when an input partition has N bad events in a row.", "N"
    )
    skip_lost_input: bool = setting(
        False,
        switch,
        "Go on from the oldest event if unread input was deleted, or its topic made again.",
    )
    max_record_bytes: int = setting(
        900_000, whole(4096, 2**27), "Split what is written into records of at most N bytes.", "N"
    )
    max_key_output: int = setting(
        500_000,
        whole(0),
        "Take larger steps where a key would write over N bytes of changes a second. "
        "There is no limit with 0, or with --slide.",
        "N",
    )
    commit_interval: timedelta = setting(
        timedelta(milliseconds=200), duration, "Time between a partition's commits.", "SPAN"
    )
    session_timeout: timedelta = setting(
        timedelta(seconds=10), duration, "A silent worker loses its partitions after this.", "SPAN"
    )
    transaction_timeout: timedelta = setting(
        timedelta(seconds=30), duration, "The broker aborts a transaction after this.", "SPAN"
    )
    snapshot_interval: timedelta = setting(
        timedelta(minutes=5),
        duration,
        "Store a snapshot of a changed key within this time.",
        "SPAN",
    )
    restate_interval: timedelta = setting(
        timedelta(minutes=10),
        duration,
        "Send a table whole again after this time, if it has changed.",
        "SPAN",
    )
    restate_unchanged: timedelta = setting(
        timedelta(days=1),
        duration,
        "Send a table whole again after this time, if it has not changed.",
        "SPAN",
    )

    def require_topics(self) -> None:
        if not self.input or not self.output:
            raise InputError("a worker needs --input TOPIC and --output TOPIC")
        if self.input == self.output:
            raise InputError("--input and --output must be different topics")


@dataclass(frozen=True)
class ResetSettings(Settings):
    yes: bool = setting(False, switch, "Do not ask first.")
