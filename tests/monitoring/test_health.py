import asyncio
import json
import subprocess
import sys

import aiohttp
import pytest

from stream_miner.errors import InputError
from stream_miner.monitoring.health import Health
from stream_miner.monitoring.http import listen, serving
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.serving import ServingSettings


def test_probes_follow_restores_and_the_poll_loops():
    now = 0
    health = Health(patience=10, clock=lambda: now)

    async def scenario():
        nonlocal now
        async with (
            serving(WorkerMetrics(health), ServingSettings(port=0)) as address,
            aiohttp.ClientSession(address) as client,
        ):
            assert address.startswith("http://127.0.0.1:")

            async def get(path):
                async with client.get(path) as response:
                    return response.status, await response.text()

            assert await get("/healthz") == (200, "ok\n")
            assert await get("/readyz") == (503, "starting\n")
            health.beat("route")
            health.beat("mine")
            health.wait_for(3, "restoring partition 3")
            assert await get("/healthz") == (200, "ok\n")
            assert await get("/readyz") == (503, "restoring partition 3\n")
            health.done(3)
            assert await get("/readyz") == (200, "ok\n")
            assert "\nstream_miner_ready 1.0\n" in (await get("/metrics"))[1]
            now = 11
            health.beat("route")
            assert await get("/healthz") == (503, "the mine loop has not turned for 11 s\n")
            assert "\nstream_miner_ready 0.0\n" in (await get("/metrics"))[1]

    asyncio.run(scenario())


def test_a_taken_port_is_an_error_only_if_it_was_asked_for():
    with listen(ServingSettings(port=0), 0) as first:
        taken = first.getsockname()[1]
        with listen(ServingSettings(), usual_port=taken) as second:
            assert second.getsockname()[1] != taken
        with pytest.raises(InputError, match=f"port {taken}: Address already in use"):
            listen(ServingSettings(port=taken), 0)


def test_json_logs_hold_our_debug_lines_and_none_of_a_library():
    program = """
import logging
from stream_miner.monitoring.logs import start_logging
from stream_miner.settings.serving import ServingSettings
start_logging(ServingSettings(log_level="debug", log_format="json"))
logging.getLogger("aiokafka.conn").debug("a request with a password")
logging.getLogger("batch.worker").debug("two\\nlines")
"""
    stderr = subprocess.run([sys.executable, "-c", program], capture_output=True).stderr
    (entry,) = map(json.loads, stderr.splitlines())
    assert entry.pop("time").endswith("Z")
    assert entry == {"level": "debug", "logger": "batch.worker", "message": "two\nlines"}
