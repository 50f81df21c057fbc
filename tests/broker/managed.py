"""Brokers with the topic policies of managed ones, and quotas on a client."""

import shutil
import subprocess
from pathlib import Path

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Float64, Int16, Int32, Schema, String

from stream_miner.kafka.clients import running, start_admin
from tests.broker.cluster import VERSION, Cluster, jars
from tests.support import unavailable


def managed_cluster():
    """Three brokers, with `VendorPolicy.java`."""
    libraries = jars(VERSION)
    if not shutil.which("javac"):
        unavailable("the topic policy needs javac")
    cluster = Cluster(3, properties={"create.topic.policy.class.name": "VendorPolicy"})
    source = Path(__file__).with_name("VendorPolicy.java")
    command = ["javac", "-proc:none", "-cp", f"{libraries}/*", "-d", cluster.folder / "classes"]
    subprocess.run([*command, source], check=True)
    return cluster


async def set_quota(settings, name, value):
    """Limit the clients of one app, or with None lift the limit. librdkafka cannot."""
    async with running(start_admin(settings)) as admin:
        change = [("client-id", settings.app)], [(name, value or 0, value is None)]
        ((code, message, _),) = (await admin._send_request(_AlterQuota(change))).entries
    assert code == 0, message


_TEXT = String("utf-8")
_ENTITY = "entity", Array(("type", _TEXT), ("name", _TEXT))


class _Altered(Response):
    API_KEY, API_VERSION = 49, 0
    _ENTRIES = Array(("error_code", Int16), ("error_message", _TEXT), _ENTITY)
    SCHEMA = Schema(("throttle_time_ms", Int32), ("entries", _ENTRIES))


class _AlterV0(RequestStruct):
    API_KEY, API_VERSION, RESPONSE_TYPE = 49, 0, _Altered
    _CHANGES = Array(("key", _TEXT), ("value", Float64), ("remove", Boolean))
    SCHEMA = Schema(("entries", Array(_ENTITY, ("ops", _CHANGES))), ("validate_only", Boolean))


class _AlterQuota(Request[_AlterV0]):
    API_KEY = 49

    def __init__(self, change):
        self._change = change

    def build(self, version):
        return version([self._change], False)
