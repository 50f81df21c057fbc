import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from stream_miner.monitoring.metrics import ViewMetrics, WorkerMetrics
from stream_miner.rejections import REASONS
from tests.deploy.tools import tool
from tests.monitoring import reference


def samples(metrics):
    families = text_string_to_metric_families(metrics.scrape().decode())
    every = (sample for family in families for sample in family.samples)
    return [sample for sample in every if not sample.name.startswith("stream_miner_process_")]


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text() == reference.page(), reference.MARK


def test_no_metric_is_exported_by_two_commands_by_accident():
    names = [name for role in reference.ROLES for name in {each.name for each in samples(role())}]
    assert {name for name in names if names.count(name) > 1} == {
        *reference.COMMON,
        "stream_miner_missing_topics",
    }


def test_every_reason_for_a_reject_has_its_series():
    assert set(REASONS) <= set(WorkerMetrics().dropped)


def test_reasons_from_the_data_add_no_series():
    metrics = WorkerMetrics()
    for number in range(1000):
        metrics.dropped[f"reason {number}"].inc()
    exported = samples(metrics)
    fixed = [metric for metric in metrics.declared if all(metric.labels.values())]
    assert len(exported) == sum(metric.series for metric in fixed)
    assert [each.value for each in exported if each.labels.get("reason") == "other"] == [1000]
    with pytest.raises(KeyError):
        metrics.lag["no such stage"]


def test_a_ranking_is_bounded_and_forgets_what_left_it():
    metrics = ViewMetrics()
    for key in ("old", "new"):
        rows = [(key, ["a", str(number)], 0.5) for number in range(5000)]
        metrics.top.replace(rows)
        metrics.rising.replace(rows)
        exported = samples(metrics)
        assert len(exported) == sum(metric.series for metric in metrics.declared)
        assert {each.labels["key"] for each in exported if "key" in each.labels} == {key}


def test_items_stay_text_and_long_ones_export_no_series_twice():
    metrics = ViewMetrics()
    odd = '"} 1\nforged{a="\\ é'
    long = "x" * 300
    metrics.top.replace([(odd, [odd], 0.3), ("k", [long, "a"], 0.2), ("k", [long, "b"], 0.1)])
    ranked = [(each.labels, each.value) for each in samples(metrics) if "key" in each.labels]
    assert ranked == [
        ({"key": odd, "itemset": odd}, 0.3),
        ({"key": "k", "itemset": "x" * 199 + "…"}, 0.2),
    ]


@pytest.mark.parametrize("role", reference.ROLES)
def test_promtool_finds_no_fault_with_names_or_help(role):
    command = [tool("promtool"), "check", "metrics"]
    checked = subprocess.run(command, input=role().scrape(), capture_output=True)
    assert checked.returncode == 0, checked.stderr
