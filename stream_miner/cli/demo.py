"""`stream-miner demo`."""

import sys
from contextlib import aclosing
from functools import partial

import click

from stream_miner.cli.options import command
from stream_miner.settings.demo import DemoSettings, DemoWindow
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.serving import ServingSettings

_STOP_SECONDS = 30.0  # the exit must not wait for a thread that is still compiling


@command
def demo(
    shop: DemoSettings, window: DemoWindow, printing: OutputSettings, serving: ServingSettings
) -> None:
    """Watch a made-up shop's habits shift, and a signal name a mishap. Needs no Kafka.

    Shows a live table on a terminal, prints change messages in a pipe, and serves the page.
    """
    from stream_miner.cli.stopping import run_until_stopped

    if shop.events_only:
        run_until_stopped(_print_events(shop))
    else:
        _compile(window)
        run_until_stopped(_run(shop, window, printing, serving), patience=_STOP_SECONDS)


def _compile(window: DemoWindow) -> None:
    """Before the event loop starts, which would hold back a Ctrl-C until this is over."""
    from stream_miner.view.web import server
    from stream_miner.worker.warming import warm_up_for_first_result

    warm_up_for_first_result(window, also=server.warm_up)


async def _print_events(shop: DemoSettings) -> None:
    import msgspec

    from stream_miner.cli.output import write_bytes
    from stream_miner.demo.shop import trade

    async for baskets in trade(shop):
        write_bytes([msgspec.json.Encoder().encode_lines(baskets)])


async def _run(
    shop: DemoSettings, window: DemoWindow, printing: OutputSettings, serving: ServingSettings
) -> None:
    from stream_miner.cli.changes import ChangeWriter
    from stream_miner.cli.live import show_live
    from stream_miner.cli.output import format_of
    from stream_miner.cli.signal_words import in_words
    from stream_miner.demo.mining import mine_shop, refund_signals
    from stream_miner.demo.shop import STORES
    from stream_miner.monitoring.logs import start_logging
    from stream_miner.monitoring.metrics import ViewMetrics
    from stream_miner.view import SignalBoard, Tables, Where
    from stream_miner.view.web.server import serve
    from stream_miner.view.web.sources import Sources
    from stream_miner.worker.local import LocalService

    signals, metrics = refund_signals(window), ViewMetrics()
    sources = Sources(Tables(), signals=SignalBoard() if signals else None)
    async with (
        serve(sources, metrics, serving) as address,
        LocalService(window) as service,
        aclosing(mine_shop(shop, signals, service, sources, metrics)) as commits,
    ):
        start_logging(serving)  # only now, since the hint gives the address
        hint = f"Open {address} for every store, the item graph and a cart. Ctrl-C stops."
        if sys.stdout.isatty() and format_of(printing) == "table":
            table, patterns = partial(sources.tables.get, STORES[0]), Where(min_length=2)
            await show_live(commits, table, patterns, None, lambda: hint, sources.signals)
        else:
            click.echo(hint, err=True)
            writer = ChangeWriter(printing)
            async for news in commits:
                writer.write(news.messages)
                for signal in news.signals:
                    click.echo(f"Signal {signal.state} in {in_words(signal)}", err=True)
