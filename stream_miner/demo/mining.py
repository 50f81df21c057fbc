"""Takes the shop's baskets through the worker's own agents, with no broker between them."""

from collections.abc import AsyncGenerator
from typing import NamedTuple

import msgspec

from stream_miner.decoding.records import Event
from stream_miner.demo.shop import REFUND, ShopBasket, trade
from stream_miner.errors import InputError
from stream_miner.events import signals
from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.settings.demo import DemoSettings, DemoWindow
from stream_miner.settings.signals import SignalSettings
from stream_miner.view.web.sources import Sources
from stream_miner.worker.local import LocalService

# Baskets: just before the first mishap. A first run shows tables while signals still compile.
_SIGNALS_FROM = 9000


class ShopNews(NamedTuple):
    messages: list[bytes]
    signals: list[signals.Signal]


def refund_signals(window: DemoWindow) -> SignalSettings | None:
    """None for a window that is too small for signals."""
    settings = SignalSettings(target=REFUND)
    try:
        settings.extents(window.window)
    except InputError:
        return None
    return settings


async def mine_shop(
    settings: DemoSettings,
    refunds: SignalSettings | None,
    service: LocalService,
    sources: Sources,
    metrics: ViewMetrics,
) -> AsyncGenerator[ShopNews, None]:
    """Yields what each commit publishes, once the server's sources have folded it."""
    sold = 0
    async for baskets in trade(settings):
        if refunds and sold <= _SIGNALS_FROM < sold + len(baskets):
            service.start_signals(refunds)
        sold += len(baskets)
        messages = [text for _, text in await service.process(list(map(_event, baskets)))]
        news = ShopNews(messages, service.take_signals())
        for message in messages:
            sources.tables.fold(message)
        if sources.signals is not None:
            for signal in news.signals:
                sources.signals.fold(signals.encode(signal))
        metrics.messages.inc(len(messages))
        metrics.health.beat("demo")
        yield news


def _event(basket: ShopBasket) -> Event:
    millis = int(basket.time.timestamp() * 1000)
    return Event(basket.key.encode(), msgspec.json.encode({"items": basket.items}), millis, ())
