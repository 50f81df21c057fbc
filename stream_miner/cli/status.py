"""`stream-miner status`"""

from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from stream_miner.cli.options import command
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.output import OutputSettings

if TYPE_CHECKING:
    from stream_miner.cli.reports import Section
    from stream_miner.tools.operating.app_status import AppStatus
    from stream_miner.tools.operating.key_status import KeyStatus

_MOST_LAGGING = 10


@command
def status(printing: OutputSettings, kafka: KafkaSettings, key: str | None = None) -> None:
    """Show an app's settings, workers, lag, drops and largest keys.

    With a KEY, show that key's window, and why its table is empty if it is.
    """
    import asyncio

    from stream_miner.cli.reports import checked_key, print_report
    from stream_miner.tools.operating.app_status import app_status
    from stream_miner.tools.operating.key_status import key_status
    from stream_miner.tools.operating.stored_app import open_app

    async def show() -> None:
        async with open_app(kafka) as app:
            if key is None:
                print_report(await app_status(app), _app_sections, printing)
            else:
                print_report(await key_status(app, checked_key(key)), _key_sections, printing)

    asyncio.run(show())


def _app_sections(app: "AppStatus") -> Iterator["Section"]:
    input_lag = "unknown" if app.input_lag is None else f"{app.input_lag:,}"
    overview = {
        "input": app.input if app.input_lag is not None else f"{app.input}, which is deleted",
        "output": app.output,
        "rows": app.rows_topic,
        "signals": app.signals_topic,
        "workers": str(app.workers or "none"),
        "last commit": _when(app.as_of, app.age_seconds),
        "lag": f"{input_lag} offsets of the input, {app.routed_lag:,} of the routed log",
        "keys": f"{app.keys:,}, of which {app.limited_keys:,} are limited",
    }
    yield ("app", app.app), [(name, fact) for name, fact in overview.items() if fact]
    settings = {"--revision": app.revision, "--input-start": app.input_start, **app.settings}
    yield ("setting", "value"), _flag_rows(settings)
    for mapping in app.mappings:
        yield ("mapping", "value"), _flag_rows(mapping) or [("the default", "")]
    members = [(each.agent, each.host, list(map(str, each.partitions))) for each in app.members]
    yield ("agent", "host", "partitions"), members
    lagging = sorted(app.lagging, key=lambda each: -each.lag)[:_MOST_LAGGING]
    yield (
        ("furthest behind", "partition", "lag", "last commit"),
        [(each.topic, each.partition, each.lag, _ago(each.age_seconds)) for each in lagging],
    )
    yield ("dropped", "events"), list(app.dropped.items())
    for title, keys in (("largest keys", app.largest), ("limited keys", app.limited)):
        yield (title, "baskets", "itemsets"), [(k.key or "''", k.size, k.total) for k in keys]


def _key_sections(key: "KeyStatus") -> Iterator["Section"]:
    facts = {
        "as of": _when(key.as_of, key.age_seconds),
        "window": f"{key.size:,} baskets (--window {key.window})",
        "seq": f"{key.seq:,}, and {key.newer_events:,} newer events",
        "newest event": key.time,
        "min_count": key.min_count and f"{key.min_count:,}{', limited' if key.limited else ''}",
        "itemsets": f"{key.total:,}",
        "empty because": key.why_empty,
        "forget": key.forget_pending and "asked for, and waiting for a worker",
        "partition": str(key.partition),
    }
    yield ("key", key.key or "''"), [(name, fact) for name, fact in facts.items() if fact]


def _flag_rows(flags: dict[str, Any]) -> list[tuple[str, Any]]:
    """Those that are set. Numbers become text, so that the column is not aligned to the right."""
    return [
        (flag, str(value) if type(value) is int else value)
        for flag, value in flags.items()
        if value is not None and value is not False and value != []
    ]


def _when(time: str | None, age_seconds: int | None) -> str:
    return f"{time} ({_ago(age_seconds)})" if time else "never"


def _ago(seconds: int | None) -> str:
    return "never" if seconds is None else f"{timedelta(seconds=seconds)} ago"
