"""The programs that check the files in deploy/, and what they read from them."""

import json
import shutil
import subprocess
import urllib.request

from tests.support import ROOT, unavailable

DEPLOY = ROOT / "deploy"


def tool(name):
    return shutil.which(name) or unavailable(f"{name} is not on PATH")


def output_of(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def get(port, path):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=60) as reply:
        return reply.read()


def compose_services():
    """The services as `docker compose config` resolves them. That needs no Docker engine."""
    compose = ["docker-compose"] if shutil.which("docker-compose") else [tool("docker"), "compose"]
    if subprocess.run([*compose, "version"], capture_output=True).returncode:
        unavailable("neither docker-compose nor Docker's compose plugin is installed")
    config = output_of(*compose, "-f", DEPLOY / "compose.yaml", "config", "--format", "json")
    return json.loads(config)["services"]


def dashboards():
    return [json.loads(path.read_text()) for path in (DEPLOY / "grafana/dashboards").iterdir()]


def dashboard_queries(job="stream-miner"):
    """Each panel's PromQL, with Grafana's variables as it would fill them in."""
    values = {"$job": job, "$key": ".*", "$__rate_interval": "1m"}
    for panel in (panel for dashboard in dashboards() for panel in dashboard["panels"]):
        for target in panel.get("targets", []):
            query = target["expr"]
            for variable, value in values.items():
                query = query.replace(variable, value)
            yield query
