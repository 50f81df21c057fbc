"""Writes dashboards/*.json. Change the panels here, then run `python deploy/grafana/build.py`."""

from pathlib import Path

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as enums
from grafana_foundation_sdk.models import dashboard as model

SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")


def now(name, labels=""):
    return f'stream_miner_{name}{{job="$job"{labels}}}'


def rate(name, labels=""):
    return f"rate({now(name, labels)}[$__rate_interval])"


def total(expression, by=None):
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"


def quantile(share, name, by=None):
    buckets = total(rate(f"{name}_bucket"), f"le, {by}" if by else "le")
    return f"histogram_quantile({share}, {buckets})"


def panel(kind, title, unit, queries, *, instant=False):
    """`queries` maps each legend to its PromQL."""
    built = kind.Panel().title(title).unit(unit).datasource(SOURCE).min(0)
    for letter, (legend, expression) in zip("ABCDEF", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        built.with_target(query.instant() if instant else query.range())
    return built


def graph(title, unit, queries):
    legend = common.VizLegendOptions().show_legend(True).placement(enums.LegendPlacement.BOTTOM)
    legend.display_mode(enums.LegendDisplayMode.LIST)
    return panel(timeseries, title, unit, queries).legend(legend).fill_opacity(10).span(8).height(8)


def last_value():
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def number(title, unit, expression, red_from=None):
    steps = [model.Threshold(value=None, color="green")]
    if red_from is not None:
        steps.append(model.Threshold(value=red_from, color="red"))
    thresholds = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)
    built = panel(stat, title, unit, {title: expression}, instant=True)
    return built.reduce_options(last_value()).thresholds(thresholds).span(4).height(4)


def bars(title, unit, queries):
    built = panel(bargauge, title, unit, queries, instant=True).reduce_options(last_value())
    colour = dashboard.FieldColor().mode(model.FieldColorModeId.CONTINUOUS_BLUES)
    return (
        built.orientation(enums.VizOrientation.HORIZONTAL).color_scheme(colour).span(12).height(12)
    )


def timeline(title, queries):
    """A red band for each series, while it exists."""
    red = dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("red")
    built = panel(statetimeline, title, "none", queries).color_scheme(red)
    no_legend = common.VizLegendOptions().show_legend(False)
    return built.show_value(enums.VisibilityMode.NEVER).legend(no_legend).height(8)


def label_variable(name, title, series):
    variable = dashboard.QueryVariable(name).label(title).datasource(SOURCE)
    variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    return variable.query(f"label_values({series}, {name})")


def board(name, rows, *variables):
    built = dashboard.Dashboard(f"stream-miner: {name}").uid(f"stream-miner-{name}")
    built.tags(["stream-miner"]).refresh("10s").time("now-30m", "now")
    built.link(
        dashboard.DashboardLink("stream-miner")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags(["stream-miner"])
    )
    built.with_variable(
        dashboard.DatasourceVariable("datasource").label("Source").type("prometheus")
    )
    for variable in (label_variable("job", "App", "stream_miner_info"), *variables):
        built.with_variable(variable)
    count = 0
    for title, panels in rows.items():
        built.with_row(dashboard.Row(title).id(count := count + 1))
        for each in panels:
            built.with_panel(each.id(count := count + 1))
    return built.build()


def health():
    stage, instance = "{{stage}}", "{{instance}}"
    glance = [
        number("Workers", "none", total(now("info", ', role="worker"'))),
        number("Processes not ready", "none", total(f"1 - {now('ready')}"), red_from=1),
        number("Events", "cps", total(rate("events_total"))),
        number("Latency, 99%", "s", quantile(0.99, "latency_seconds"), red_from=30),
        number("Keys", "short", total(now("keys"))),
        number("Keys failing the audit", "none", total(now("audit_mismatched_keys")), red_from=1),
    ]
    flow = [
        graph(
            "In",
            "cps",
            {
                "records": total(rate("events_total")),
                "baskets": total(rate("transactions_total")),
            },
        ),
        graph("Dropped", "cps", {"{{reason}}": total(rate("events_dropped_total"), "reason")}),
        graph(
            "Out",
            "cps",
            {
                "{{kind}}": total(rate("changes_total"), "kind"),
                "messages": total(rate("messages_total")),
            },
        ),
        graph(
            "Lag, in records",
            "short",
            {stage: total(now("lag_records"), "stage"), "view": total(now("view_lag_records"))},
        ),
        graph(
            "From event to change",
            "s",
            {"median": quantile(0.5, "latency_seconds"), "99%": quantile(0.99, "latency_seconds")},
        ),
        graph(
            "Step and commit, 99%",
            "s",
            {
                f"{stage} step": quantile(0.99, "step_seconds", "stage"),
                f"{stage} commit": quantile(0.99, "commit_seconds", "stage"),
            },
        ),
    ]
    faults = [
        graph("Stalled partitions", "none", {stage: total(now("stalled_partitions"), "stage")}),
        graph("Baskets held back by the merge", "short", {instance: now("held_baskets")}),
        graph(
            "Events with wrong times",
            "cps",
            {
                "late": total(rate("events_dropped_total", ', reason="late"')),
                "ahead of their arrival": total(rate("events_retimed_total")),
            },
        ),
        graph("Failing tasks", "none", {"{{chore}}": f"max by (chore) ({now('chore_failing')})"}),
        graph(
            "Missing topics and silent brokers",
            "none",
            {
                "missing topics": f"max({now('missing_topics')})",
                "silent brokers": f"max({now('silent_brokers')})",
            },
        ),
        graph(
            "Mapping mistakes",
            "none",
            {
                "{{mistake}}": f"max by (mistake) ({now('mapping_mistakes')})",
                "workers differ": f"max({now('mappings_differ')})",
            },
        ),
    ]
    state = [
        graph(
            "Keys",
            "short",
            {
                "all": total(now("keys")),
                **{kind: total(now(f"{kind}_keys")) for kind in ("limited", "slow", "paced")},
            },
        ),
        graph(
            "Held in windows",
            "short",
            {"baskets": total(now("window_transactions")), "itemsets": total(now("itemsets"))},
        ),
        graph("Oldest change without a snapshot", "s", {instance: now("snapshot_age_seconds")}),
    ]
    processes = [
        graph("CPU, in cores", "none", {instance: rate("process_cpu_seconds_total")}),
        graph(
            "Memory",
            "bytes",
            {
                instance: now("process_resident_memory_bytes"),
                f"{instance} windows": now("window_memory_bytes"),
            },
        ),
        graph("Partitions", "none", {f"{instance} {stage}": now("partitions")}),
        graph("Routed partitions restored", "percentunit", {"all": total(now("restored_share"))}),
        graph(
            "Restores, rebalances and failures",
            "cps",
            {
                "restores": total(rate("restore_seconds_count")),
                "rebalances": total(rate("rebalances_total")),
                "failures": total(rate("failures_total")),
            },
        ),
        graph(
            "Time spent restoring",
            "percentunit",
            {instance: total(rate("restore_seconds_sum"), "instance")},
        ),
        graph("View's API", "reqps", {"requests": total(rate("view_request_seconds_count"))}),
    ]
    batch = [
        graph(
            "Audits",
            "cps",
            {
                "snapshots written": total(rate("snapshots_total")),
                "audits": total(rate("audits_total")),
                "mismatches": total(rate("audit_mismatches_total")),
            },
        ),
        graph("Results", "cps", {"{{outcome}}": total(rate("batch_results_total"), "outcome")}),
        graph("Keys waiting", "short", {instance: now("batch_pending_keys")}),
    ]
    rows = {"At a glance": glance, "Flow": flow, "Faults": faults, "State": state}
    return board("health", {**rows, "Processes": processes, "Batch worker": batch})


def patterns():
    def ranked(name, most):
        # Every replica of the view exports the same itemsets.
        merged = "max by (key, itemset) (" + now(name, ', key=~"$key"') + ")"
        return {"{{key}}: {{itemset}}": f"sort_desc(topk({most}, {merged}))"}

    key = label_variable("key", "Key", now("top_itemset_support"))
    key.multi(True).include_all(True).all_value(".*").current(
        model.VariableOption(text="All", value="$__all")
    )
    firing = "max by (key, items, target) (" + now("signal_firing", ', key=~"$key"') + ")"
    rows = {
        "Signals": [
            timeline("Firing", {"{{key}}: {{items}} {{target}}": firing}).span(16),
            graph("Firing, in all keys", "none", {"signals": total(now("firing_signals"))}),
        ],
        "Now": [
            bars("Most frequent: support", "percentunit", ranked("top_itemset_support", 15)),
            bars("Rising: growth in support", "suffix:x", ranked("rising_itemset_growth", 15)),
        ],
        "Over time": [
            graph("Support", "percentunit", ranked("top_itemset_support", 10)).span(12),
            graph("Growth", "suffix:x", ranked("rising_itemset_growth", 10)).span(12),
        ],
        "All keys": [
            graph("Itemsets", "short", {"itemsets": f"max({now('view_itemsets')})"}),
            graph(
                "Coming and going",
                "cps",
                {"{{kind}}": total(rate("changes_total", ', kind!="updated"'), "kind")},
            ),
            graph("Tables", "short", {"{{state}}": f"max by (state) ({now('view_tables')})"}),
        ],
    }
    return board("patterns", rows, key)


def rendered():
    encoder = JSONEncoder(sort_keys=True, indent=1)
    return {f"{make.__name__}.json": encoder.encode(make()) + "\n" for make in (health, patterns)}


if __name__ == "__main__":
    for name, text in rendered().items():
        (Path(__file__).parent / "dashboards" / name).write_text(text)
