"""The broker that ordinary tests share, from the first of three places that has one."""

import os
from contextlib import closing, contextmanager

from tests.broker.client import Kafka
from tests.broker.cluster import VERSION, Cluster, broker_properties, free_ports


@contextmanager
def shared_broker():
    if address := os.environ.get("TEST_KAFKA_BROKERS"):
        source = closing(Kafka(address))
    else:
        source = _in_container() if _docker_answers() else Cluster()
    with source as kafka:
        yield kafka


def _docker_answers():
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as engine:
            return engine.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _in_container():
    from testcontainers.core.container import DockerContainer

    (port,) = free_ports(1)
    properties = {
        **broker_properties(1),
        "node.id": 0,
        "controller.quorum.voters": "0@127.0.0.1:9093",
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://:9093",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
    }
    container = DockerContainer(f"apache/kafka:{VERSION}")
    container.with_bind_ports(port, ("127.0.0.1", port))
    for name, value in properties.items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    with container, closing(Kafka(f"127.0.0.1:{port}")) as kafka:
        kafka.admin.list_topics(timeout=120)
        yield kafka
