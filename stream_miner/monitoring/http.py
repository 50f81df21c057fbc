"""The HTTP server of every long-running command, with /metrics, /healthz and /readyz."""

import errno
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from stream_miner.errors import InputError
from stream_miner.monitoring.registry import Metrics
from stream_miner.monitoring.silence import count_silent_brokers
from stream_miner.settings.serving import ServingSettings

Handler = Callable[[web.Request], Awaitable[web.Response]]

log = logging.getLogger(__name__)


def routes(metrics: Metrics) -> list[web.RouteDef]:
    async def scrape(_: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=metrics.scrape(), headers=headers)

    return [
        web.get("/metrics", scrape),
        web.get("/healthz", _check(metrics.health.why_not_live)),
        web.get("/readyz", _check(metrics.health.why_not_ready)),
    ]


def _check(why_not: Callable[[], list[str]]) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        reasons = why_not()
        return web.Response(
            status=503 if reasons else 200, text="\n".join(reasons or ["ok"]) + "\n"
        )

    return answer


def listen(settings: ServingSettings, usual_port: int) -> socket.socket:
    """Take the port asked for. With none, take the usual one or, for a second process, any."""
    port = usual_port if settings.port is None else settings.port
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, port), family=family)
    except OSError as error:
        if settings.port is None and error.errno == errno.EADDRINUSE:
            return socket.create_server((settings.host, 0), family=family)
        raise InputError(
            f"cannot serve HTTP on {settings.host} port {port}: {error.strerror}; "
            "choose another --host or --port"
        ) from None


@asynccontextmanager
async def serving(
    metrics: Metrics, settings: ServingSettings, application: web.Application | None = None
) -> AsyncIterator[str]:
    """Serve the three routes, beside an application's own if given. Yields the address."""
    application = web.Application() if application is None else application
    metrics.silent_brokers.set_function(count_silent_brokers)
    application.add_routes(routes(metrics))
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    with listen(settings, metrics.USUAL_PORT) as listener:
        await runner.setup()
        try:
            site = web.SockSite(runner, listener)
            await site.start()
            log.info("serving on %s", site.name)
            yield site.name
        finally:
            await runner.cleanup()
