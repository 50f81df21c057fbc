"""The compose stack without containers: the image's install, our services, and Prometheus."""

import json
import os
import shlex
import signal
import subprocess
import sys
import urllib.parse
from contextlib import ExitStack, suppress

import pytest
import yaml

from stream_miner.demo.shop import STORES
from tests.batch_worker.apps import read_results
from tests.broker.client import wait_for
from tests.broker.cluster import free_ports
from tests.deploy.tools import DEPLOY, compose_services, dashboard_queries, get, output_of, tool
from tests.support import ROOT

pytestmark = pytest.mark.timeout(1200)  # the install compiles every kernel afresh

DOCKERFILE = (DEPLOY / "image/Dockerfile").read_text().splitlines()


def instruction(start):
    (line,) = (line for line in DOCKERFILE if line.startswith(start))
    return line.partition(" ")[2]


def install(folder):
    """Run the Dockerfile's step on the files that a build is given, then take those away."""
    source, prefix = folder / "source", folder / "prefix"
    source.mkdir()
    given = [line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"]
    output_of("cp", "-R", "--parents", *given, source, cwd=ROOT)
    step = instruction("RUN deploy/").replace("/opt/stream-miner", shlex.quote(str(prefix)))
    tool("uv")
    path = f"{sys.base_prefix}/bin:{os.environ['PATH']}"  # the base image's Python is this one
    output_of("sh", "-c", step, cwd=source, env={**os.environ, "PATH": path})
    source.rename(folder / "gone")
    return prefix


class Stack:
    def __init__(self, kafka, folder, cleanup):
        self.app, self.folder = kafka.name("shop"), folder
        self.services = {
            name: service
            for name, service in compose_services().items()
            if service["image"] == "stream-miner"
        }
        names = [*self.services, "prometheus"]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.processes = {}
        self._kafka, self._cleanup = kafka, cleanup

    def environment(self, name):
        return {
            "PATH": f"{self.folder}/prefix/bin:{self.folder}/prefix/venv/bin:{os.defpath}",
            "TMPDIR": str(self.folder / "tmp"),
            **self.services[name]["environment"],
            "STREAM_MINER_APP": self.app,
            "STREAM_MINER_BROKERS": self._kafka.address,
            "STREAM_MINER_PORT": str(self.ports[name]),
        }

    def start_service(self, name):
        service = self.services[name]
        for earlier in service["depends_on"].keys() & self.services.keys():
            assert self.processes.pop(earlier).wait(180) == 0, self.log(earlier)
        entrypoint = service.get("entrypoint") or json.loads(instruction("ENTRYPOINT"))
        command = [word.replace("shop-", f"{self.app}-") for word in service["command"]]
        self._start(name, [*entrypoint, *command], self.environment(name))

    def start_prometheus(self):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        del config["alerting"]  # see test_paging.py
        (job,) = config["scrape_configs"]
        (discovery,) = job.pop("dns_sd_configs")
        assert str(discovery["port"]) == instruction("EXPOSE")
        targets = [f"127.0.0.1:{self.ports[name]}" for name in discovery["names"]]
        job["static_configs"] = [{"targets": targets}]
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
        address = f"--web.listen-address=127.0.0.1:{self.ports['prometheus']}"
        self._start("prometheus", [tool("prometheus"), *options, address], None)

    def _start(self, name, command, environment):
        with (self.folder / f"{name}.log").open("wb") as log:
            self.processes[name] = process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stderr=log, start_new_session=True
            )
        self._cleanup.callback(self._end, process)

    @staticmethod
    def _end(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def until(self, condition, what):
        def check():
            for name, process in self.processes.items():
                assert process.poll() is None, self.log(name)
            with suppress(OSError):
                return condition()

        return wait_for(check, what, seconds=180, pause=0.5)

    def prometheus(self, endpoint, **parameters):
        path = f"/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}"
        return json.loads(get(self.ports["prometheus"], path))["data"]

    def values(self, query):
        found = self.prometheus("query", query=query)["result"]
        return [float(each["value"][1]) for each in found if each["value"][1] != "NaN"]


@pytest.fixture(scope="module")
def stack(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    (folder / "tmp").mkdir()
    with ExitStack() as cleanup:
        stack = Stack(kafka, folder, cleanup)
        tool("prometheus")
        install(folder)
        for name in sorted(stack.services):
            stack.start_service(name)
        stack.start_prometheus()
        stack.until(lambda: stack.values("sum(stream_miner_ready)") == [3], "all to be ready")
        yield stack


def test_the_health_checks_pass(stack):
    for name in ("worker", "batch", "view"):
        _, *command = stack.services[name]["healthcheck"]["test"]
        output_of(*command, env=stack.environment(name))


def test_the_shop_reaches_the_view_and_the_results(stack, kafka):
    stack.until(lambda: STORES[0] in get(stack.ports["view"], "/api/keys").decode(), "a store")

    def with_rules():
        return [each for each in read_results(kafka, stack.app).values() if each["rules"]]

    assert all(each["audit"]["passed"] for each in stack.until(with_rules, "rules"))


def test_every_dashboard_query_has_data(stack):
    for query in dashboard_queries():
        if "signal_firing" not in query:  # the shop's mishap comes and goes: see test_paging.py
            stack.until(lambda query=query: stack.values(query), query)


@pytest.mark.parametrize(
    "names",
    [
        "events_total transactions_total changes_total messages_total latency_seconds_count",
        "step_seconds_count commit_seconds_count restore_seconds_count rebalances_total partitions",
        "keys itemsets window_transactions window_memory_bytes snapshots_total",
        "audits_total batch_results_total batch_mine_seconds_count",
        "view_messages_total view_tables view_itemsets top_itemset_support rising_itemset_growth",
    ],
)
def test_what_must_move_in_a_healthy_system_does(stack, names):
    for name in names.split():
        stack.until(lambda name=name: stack.values(f"stream_miner_{name} > 0"), name)


def test_the_alerts_evaluate_and_none_reports_a_fault(stack):
    def evaluated():
        rules = stack.prometheus("rules")["groups"][0]["rules"]
        return all(rule["health"] == "ok" for rule in rules) and rules

    rules = stack.until(evaluated, "the rules")
    assert {rule["name"] for rule in rules if rule["state"] == "firing"} <= {"StreamMinerSignal"}


def test_they_compiled_nothing_and_stop_within_the_grace_period(stack):
    for name in ("worker", "batch", "view"):
        stack.processes[name].terminate()
        assert stack.processes[name].wait(30) == 0, stack.log(name)
    cached = list((stack.folder / "tmp").rglob("*.nb[ic]"))
    assert cached and [path.name for path in cached if not path.is_symlink()] == []
