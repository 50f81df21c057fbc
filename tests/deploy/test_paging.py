"""Runs docs/paging.md with a real worker, Prometheus, Alertmanager and webhook."""

import json
import os
import re
import subprocess
import sys
import urllib.parse
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.broker.client import wait_for
from tests.broker.cluster import free_ports
from tests.deploy.tools import dashboard_queries, get, tool
from tests.support import ROOT

pytestmark = pytest.mark.timeout(900)

BLOCK = re.compile(r"```(sh|toml|yaml|text)\n(.*?)```", re.DOTALL)
PORTS = ("8081", "9090", "9093", "5001")
USED_FILES = (
    "deploy/alertmanager/alertmanager.yml",
    "deploy/alertmanager/pager.py",
    "deploy/prometheus/alerts.yml",
    "docs/examples/logs.py",
)
HOLD = "stream_miner_signal_firing[2s]"  # in place of a minute, for which the test would wait


class Terminals(ExitStack):
    """A checkout in which the page's ports and names are the test's own."""

    def __init__(self, kafka, folder):
        super().__init__()
        self._folder, self._services = folder, {}
        self._ports = dict(zip(PORTS, map(str, free_ports(len(PORTS))), strict=True))
        self._names = {
            "localhost:9092": kafka.address,
            "requests": kafka.name("requests"),
            "stream_miner_signal_firing[1m]": HOLD,
            **self._ports,
        }
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self._shell = {"shell": True, "cwd": folder, "env": os.environ | {"PATH": path}}
        for name in USED_FILES:
            self.save(name, (ROOT / name).read_text())

    def own(self, text):
        return re.sub("|".join(map(re.escape, self._names)), lambda m: self._names[m[0]], text)

    def save(self, name, text):
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / name).write_text(self.own(text))

    def run(self, command):
        subprocess.run(self.own(command), **self._shell, check=True)

    def start(self, name, command):
        with (self._folder / f"{name}.out").open("ab") as output:
            process = subprocess.Popen(f"exec {self.own(command)}", **self._shell, stdout=output)
        self._services[name] = self.enter_context(process)
        self.callback(process.kill)

    def stop(self, name):
        process = self._services.pop(name)
        process.terminate()
        assert process.wait(120) == 0

    def pages(self):
        return (self._folder / "pager.out").read_text()

    def until(self, condition, what):
        def check():
            assert [name for name, each in self._services.items() if each.poll() is not None] == []
            with suppress(OSError):
                return condition()

        return wait_for(check, what, seconds=400, pause=0.2)

    def await_query(self, query):
        path = "/api/v1/query?" + urllib.parse.urlencode({"query": self.own(query)})
        self.until(lambda: json.loads(get(self._ports["9090"], path))["data"]["result"], query)


def test_one_page_names_the_cause_outlasts_a_restart_and_is_resolved(kafka, tmp_path):
    tool("prometheus"), tool("prometheus-alertmanager")
    blocks = [text for _, text in BLOCK.findall((ROOT / "docs/paging.md").read_text())]
    mapping, fill, worker, pager, alertmanager, scraping, prometheus, *incident = blocks
    break_it, firing, mend_it, resolved = incident
    is_paging = 'ALERTS{alertname="StreamMinerSignal", alertstate="firing"}'

    with Terminals(kafka, tmp_path) as terminals:
        terminals.save("logs.toml", mapping)
        terminals.save("paging.yml", scraping)
        terminals.start("pager", pager)
        terminals.start("alertmanager", alertmanager)
        terminals.start("prometheus", prometheus)
        terminals.run(fill)
        terminals.start("worker", worker)
        terminals.await_query("stream_miner_transactions_total == 8000")

        terminals.run(break_it)
        terminals.until(lambda: terminals.pages().endswith("\n"), "a page")
        assert terminals.pages() == firing
        for query in dashboard_queries(job="requests"):
            if "signal" in query:
                terminals.await_query(f"({query}) == 1")

        terminals.stop("worker")
        # The rule has been evaluated well after the last sample of the gauge, and still fires.
        last_sample = "max(max_over_time(timestamp(stream_miner_signal_firing)[10m:1s]))"
        terminals.await_query(f"max(timestamp({is_paging})) > {last_sample} + 4")
        terminals.start("worker", worker)
        terminals.await_query("stream_miner_signal_firing")

        terminals.run(mend_it)
        terminals.until(lambda: resolved in terminals.pages(), "the end of the page")
        assert terminals.pages() == firing + resolved
