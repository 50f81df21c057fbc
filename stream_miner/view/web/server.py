"""Serves the page, the API and the metrics for some tables and signals."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from aiohttp import web

from stream_miner.monitoring import http
from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.settings.serving import ServingSettings
from stream_miner.view.client.tables import Tables
from stream_miner.view.queries.rises import likelihood_ratios
from stream_miner.view.store.rows import Rows
from stream_miner.view.web.api import Api
from stream_miner.view.web.gauges import update_gauges
from stream_miner.view.web.sources import Sources

_PAGE = Path(__file__).parent / "page"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@asynccontextmanager
async def serve(
    sources: Sources, metrics: ViewMetrics, settings: ServingSettings
) -> AsyncIterator[str]:
    """Yields the page's address."""
    warm_up()
    metrics.before_scrape(partial(update_gauges, sources.tables, metrics))
    application = web.Application()
    application.add_routes(Api(sources, metrics).routes())
    for file in _PAGE.iterdir():
        if file.suffix in _TYPES:
            path = "/" if file.name == "index.html" else f"/{file.name}"
            application.router.add_get(path, _file(file.read_bytes(), _TYPES[file.suffix]))
    application.on_response_prepare.append(_add_headers)
    async with http.serving(metrics, settings, application) as address:
        yield address


def _file(body: bytes, content_type: str) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return handle


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def warm_up() -> None:
    """Compile or load every kernel now, so that no request waits for that."""
    head = {"key": "", "seq": 1, "time": None, "size": 1, "min_count": 1, "limited": False}
    step = {"total": 1, "reset": True, "part": 1, "parts": 1, "filters": {}}
    tables = Tables()
    tables.fold(msgspec.json.encode({**head, **step, "added": [{"items": ["a"], "count": 1}]}))
    for question in (tables[""].search, tables[""].turnover, tables[""].graph):
        question()
    tables[""].goes_with(["a"])
    likelihood_ratios([1], 1, 1, 1)  # what rising does once a table has a past
    Rows().take(np.arange(0))  # what a table does once many of its itemsets have left
    Rows().supersets(np.zeros(1, np.uint32))
