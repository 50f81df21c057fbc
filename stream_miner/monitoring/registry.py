"""The kinds of metric. None can be declared without a bound on its number of series."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import islice
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from stream_miner.monitoring.health import Health

M = TypeVar("M", prometheus.Counter, prometheus.Gauge, prometheus.Histogram)
D = TypeVar("D", bound="DataGauge")

PREFIX = "stream_miner"
OTHER = "other"
LONGEST_LABEL = 200
BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)

prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]


class Declared(NamedTuple):
    name: str
    kind: str
    labels: dict[str, Sequence[str]]  # a label has no values here if they come from the data
    help: str
    series: int  # at most


class Labelled(dict[str, M], Generic[M]):
    """One series for each declared value of a label. Others go to `other`, if that is declared."""

    def __missing__(self, value: str) -> M:
        if OTHER not in self:
            raise KeyError(value)
        return self[OTHER]


class DataGauge(Collector):
    """A gauge whose labels come from the data. A series that is not given again is not exported."""

    def __init__(self, name: str, help: str, labels: Sequence[str], most: int) -> None:
        self.most = most
        self._name, self._help, self._labels = name, help, labels
        self._values: dict[tuple[str, ...], float] = {}

    def show(self, series: Iterable[tuple[Sequence[str], float]]) -> None:
        """Export the first `most` series. Each is given as its label values and its value."""
        values: dict[tuple[str, ...], float] = {}
        for labels, value in islice(series, self.most):
            # Series can share their labels once shortened, and each may be exported only once.
            values.setdefault(tuple(map(_shortened, labels)), value)
        self._values = values

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily(self._name, self._help, labels=self._labels)
        for labels, value in self._values.items():
            family.add_metric(labels, value)
        yield family


class TopGauge(DataGauge):
    """A gauge for each of a few itemsets."""

    def replace(self, rows: Iterable[tuple[str, Sequence[str], float]]) -> None:
        """Export the first `most` rows of key, items and value."""
        self.show(((key, " + ".join(items)), value) for key, items, value in rows)


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


class Metrics:
    """The metrics and health of one process, in a registry of their own."""

    ROLE: ClassVar[str]
    USUAL_PORT: ClassVar[int]

    def __init__(self, health: Health | None = None) -> None:
        self.health = health or Health()
        self.declared: list[Declared] = []
        self.registry = prometheus.CollectorRegistry()
        self._before_scrape: list[Callable[[], None]] = []
        prometheus.ProcessCollector(namespace=PREFIX, registry=self.registry)
        about = {"role": [self.ROLE], "version": [version("stream-miner")]}
        info = self._declare(prometheus.Gauge, "info", "Always 1: the command and release.", about)
        info.labels(*(values[0] for values in about.values())).set(1)
        live = self.one(prometheus.Gauge, "live", "1 while /healthz answers 200.")
        live.set_function(lambda: not self.health.why_not_live())
        ready = self.one(prometheus.Gauge, "ready", "1 while /readyz answers 200.")
        ready.set_function(lambda: not self.health.why_not_ready())
        self.silent_brokers = self.one(
            prometheus.Gauge, "silent_brokers", "Addresses in --brokers that did not answer."
        )

    def before_scrape(self, update: Callable[[], None]) -> None:
        """Have `update` set gauges only when someone asks for them."""
        self._before_scrape.append(update)

    def scrape(self) -> bytes:
        for update in self._before_scrape:
            update()
        return prometheus.generate_latest(self.registry)

    def one(self, kind: type[M], name: str, help: str) -> M:
        """A metric with no labels."""
        return self._declare(kind, name, help, {})

    def each(self, kind: type[M], name: str, help: str, /, **label: Sequence[str]) -> Labelled[M]:
        """A metric with one label. All series exist from the start, so a first increase shows."""
        (values,) = label.values()
        family = self._declare(kind, name, help, label)
        return Labelled({value: family.labels(value) for value in values})

    def ranking(self, name: str, help: str, most: int) -> TopGauge:
        return self.of_data(TopGauge, name, help, ("key", "itemset"), most)

    def of_data(self, kind: type[D], name: str, help: str, labels: Sequence[str], most: int) -> D:
        """A gauge whose label values come from the data, with at most `most` series."""
        name = f"{PREFIX}_{name}"
        gauge = kind(name, help, labels, most)
        self.registry.register(gauge)
        self.declared.append(Declared(name, "gauge", dict.fromkeys(labels, ()), help, most))
        return gauge

    def _declare(self, kind: type[M], name: str, help: str, labels: dict[str, Any]) -> M:
        name = f"{PREFIX}_{name}"
        series = max(map(len, labels.values()), default=1)
        options: dict[str, Any] = {}
        if kind is prometheus.Histogram:
            options["buckets"] = BUCKETS
            series *= len(BUCKETS) + 3  # with +Inf, the sum and the count
        self.declared.append(Declared(name, kind.__name__.lower(), labels, help, series))
        return kind(name, help, tuple(labels), registry=self.registry, **options)
