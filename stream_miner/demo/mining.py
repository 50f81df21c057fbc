"""Takes the shop's baskets through the worker's own agents, with no broker between them."""

from collections.abc import AsyncGenerator

import msgspec

from stream_miner.decoding.records import Event
from stream_miner.demo.shop import ShopBasket, trade
from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.settings.demo import DemoSettings
from stream_miner.view import Tables
from stream_miner.worker.local import LocalService


async def mine_shop(
    settings: DemoSettings, service: LocalService, tables: Tables, metrics: ViewMetrics
) -> AsyncGenerator[list[bytes], None]:
    """Yields each commit's change messages, once they are folded into the tables."""
    async for baskets in trade(settings):
        messages = [text for _, text in await service.process(list(map(_event, baskets)))]
        for message in messages:
            tables.fold(message)
        metrics.messages.inc(len(messages))
        metrics.health.beat("demo")
        yield messages


def _event(basket: ShopBasket) -> Event:
    millis = int(basket.time.timestamp() * 1000)
    return Event(basket.key.encode(), msgspec.json.encode({"items": basket.items}), millis, ())
