"""Runs the view's server on a thread, over tables that a test feeds."""

import asyncio
import json
import threading
import time
from contextlib import AsyncExitStack, contextmanager
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.settings.serving import ServingSettings
from stream_miner.view import SignalBoard, Tables
from stream_miner.view.web.server import serve
from stream_miner.view.web.sources import Sources
from tests.view.streams import encoded


def get(address, path, **query):
    """The status and the body, decoded if it is JSON."""
    url = f"{address}{path}?{urlencode(query, doseq=True)}"
    try:
        response = build_opener(ProxyHandler({})).open(url, timeout=60)
    except HTTPError as error:
        response = error
    with response:
        text = response.read().decode()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(text) if is_json else text


class Served:
    def __init__(self, loop):
        self.trouble = self.signals_trouble = None
        self._loop = loop
        self._sources = Sources(
            Tables(), lambda: self.trouble, signals_trouble=lambda: self.signals_trouble
        )
        self._stack = AsyncExitStack()
        server = serve(self._sources, ViewMetrics(), ServingSettings(port=0))
        self.address = self._run(self._stack.enter_async_context(server))

    def fold(self, *messages, published=None):
        """By default they are dated ahead, so that no slow test finds its table gone quiet."""
        published = published or time.time() + 3600

        async def fold():
            for message in messages:
                self._sources.tables.fold(encoded(message), published)

        self._run(fold())

    def fold_signals(self, *signals):
        async def fold():
            board = self._sources.signals = self._sources.signals or SignalBoard()
            for signal in signals:
                board.fold(encoded(signal))

        self._run(fold())

    def get(self, path, **query):
        return get(self.address, path, **query)

    def stop(self):
        self._run(self._stack.aclose())

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


@contextmanager
def serving():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    served = Served(loop)
    try:
        yield served
    finally:
        served.stop()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
