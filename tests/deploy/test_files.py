"""What can be checked in deploy/ without running anything that it describes."""

import re
import runpy

import kubernetes_validate
import promql_parser
import pytest
import yaml

from stream_miner.cli.main import COMMANDS, program
from stream_miner.monitoring.metrics import CHORES, MISTAKES
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.view import ViewSettings
from stream_miner.settings.worker import WorkerSettings
from tests.broker.cluster import LONE_VERSION
from tests.deploy.tools import DEPLOY, compose_services, dashboard_queries, output_of, tool
from tests.monitoring.reference import ROLES
from tests.support import ROOT

(GROUP,) = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
ALERTS = GROUP["rules"]


def test_promtool_accepts_the_configuration_and_the_alerts_pass_their_tests():
    output_of(tool("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")
    output_of(tool("promtool"), "test", "rules", DEPLOY / "prometheus/alerts.test.yml")


def test_alertmanager_pages_for_signals_and_faults_but_not_for_information():
    config = f"--config.file={DEPLOY / 'alertmanager/alertmanager.yml'}"
    for alert in ALERTS:
        labels = f"alertname={alert['alert']}", f"severity={alert['labels']['severity']}"
        receiver = output_of(tool("amtool"), "config", "routes", "test", config, *labels).strip()
        assert receiver == ("nobody" if "severity=info" in labels else "pager")


def test_each_alert_has_a_runbook_entry_and_a_test_in_which_it_fires():
    names = [alert["alert"] for alert in ALERTS]
    assert re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M) == names
    links = [alert["annotations"]["runbook"] for alert in ALERTS]
    assert links == [f"docs/runbook.md#{name.lower()}" for name in names]
    cases = yaml.safe_load((DEPLOY / "prometheus/alerts.test.yml").read_text())["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == set(names)


def test_alerts_dashboards_and_the_runbook_name_only_metrics_that_exist():
    exported = " ".join(role().scrape().decode() for role in ROLES)
    queries = [alert["expr"] for alert in ALERTS] + list(dashboard_queries())
    for query in queries:
        promql_parser.parse(query)
    used = " ".join(queries) + (ROOT / "docs/runbook.md").read_text()
    names = re.compile(r"stream_miner_\w+")
    assert set(names.findall(used)) <= set(names.findall(exported))


def test_the_runbook_explains_each_chore_and_each_mistake():
    rows = re.findall(r"^\| `([a-z_]+)` \|", (ROOT / "docs/runbook.md").read_text(), re.M)
    assert set(rows) == {"chore", *CHORES, "mistake", *MISTAKES}


def test_every_metric_that_an_alert_watches_is_on_a_dashboard():
    names = re.compile(r"stream_miner_(\w+?)(?:_count|_bucket)?\b")
    watched = names.findall(" ".join(alert["expr"] for alert in ALERTS))
    assert set(watched) <= set(names.findall(" ".join(dashboard_queries())))


def test_the_dashboards_are_what_their_source_builds():
    built = runpy.run_path(DEPLOY / "grafana/build.py")["rendered"]()
    stored = {path.name: path.read_text() for path in (DEPLOY / "grafana/dashboards").iterdir()}
    assert stored == built, "run python deploy/grafana/build.py"


def test_compose_publishes_on_loopback_and_mounts_what_exists():
    services = compose_services()
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    folders = {mount["target"]: mount["source"] for mount in mounts if mount["type"] == "bind"}
    assert all((DEPLOY / folder).is_dir() for folder in folders.values())
    provider = (DEPLOY / "grafana/provisioning/dashboards/stream-miner.yaml").read_text()
    path = yaml.safe_load(provider)["providers"][0]["options"]["path"]
    assert folders[path] == str(DEPLOY / "grafana/dashboards")


def test_compose_has_the_kafka_release_that_is_restarted_in_the_fault_tests():
    assert compose_services()["kafka"]["image"] == f"apache/kafka:{LONE_VERSION}"


@pytest.fixture(scope="module")
def manifests():
    return list(yaml.safe_load_all(output_of(tool("kustomize"), "build", DEPLOY / "kubernetes")))


def test_the_manifests_fit_the_schemas_of_kubernetes(manifests):
    for manifest in manifests:
        kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)


def test_every_pod_is_probed_limited_and_unprivileged(manifests):
    pods = [each["spec"]["template"]["spec"] for each in manifests if each["kind"] == "Deployment"]
    assert sorted(pod["containers"][0]["args"] for pod in pods) == [["batch"], ["view"], ["worker"]]
    for pod in pods:
        (container,) = pod["containers"]
        assert container["livenessProbe"]["httpGet"]["path"] == "/healthz"
        assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
        assert container["resources"]["limits"]["memory"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["terminationGracePeriodSeconds"] > 15


def test_each_memory_limit_has_room_for_what_the_default_settings_allow(manifests):
    process, small_key, most_partitions = 700e6, 700, 16  # the process counts its input buffers
    allowed = {
        "worker": most_partitions * WorkerSettings.max_keys * small_key,
        "batch": ResultSettings.max_result_size * 1e6,
        "view": ViewSettings.table_memory * 1e6,
    }
    for each in (each for each in manifests if each["kind"] == "Deployment"):
        (container,) = each["spec"]["template"]["spec"]["containers"]
        limit = int(container["resources"]["limits"]["memory"].removesuffix("Gi")) * 2**30
        assert limit > process + allowed[container["args"][0]], container["args"]


def test_the_manifests_and_their_page_set_only_variables_that_are_read(manifests):
    (settings,) = (each["data"] for each in manifests if each["kind"] == "ConfigMap")
    documented = re.findall(r"STREAM_MINER_[A-Z_]+", (ROOT / "docs/deploy.md").read_text())
    commands = [program.get_command(None, name) for name in COMMANDS]
    assert {*settings, *documented} <= {each.envvar for one in commands for each in one.params}
