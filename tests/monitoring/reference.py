"""`python -m tests.monitoring.reference` rewrites the tables of docs/metrics.md."""

from stream_miner.monitoring.metrics import BatchMetrics, ViewMetrics, WorkerMetrics
from tests.support import ROOT

PAGE = ROOT / "docs" / "metrics.md"
MARK = "<!-- Generated from here on by `python -m tests.monitoring.reference`. -->\n"
ROLES = (WorkerMetrics, BatchMetrics, ViewMetrics)
COMMON = (
    "stream_miner_info",
    "stream_miner_live",
    "stream_miner_ready",
    "stream_miner_silent_brokers",
)


def row(metric):
    named = {} if metric.name in COMMON else metric.labels
    labels = [
        f"`{label}`: {', '.join(named[label])}" if named.get(label) else f"`{label}`"
        for label in metric.labels
    ]
    cells = (f"`{metric.name}`", metric.kind, "; ".join(labels), metric.series, metric.help)
    return "| " + " | ".join(map(str, cells)) + " |\n"


def section(title, metrics):
    head = "| metric | type | labels | most series | meaning |\n|---|---|---|---|---|\n"
    return f"\n## {title}\n\n{head}{''.join(map(row, metrics))}"


def page():
    common = [metric for metric in ROLES[0]().declared if metric.name in COMMON]
    sections = [section("Every command", common)]
    for role in ROLES:
        own = [metric for metric in role().declared if metric.name not in COMMON]
        sections.append(section(f"`stream-miner {role.ROLE}`", own))
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
