"""Everything that is known of a sample, as data and as lines for a person."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.packing import pack
from stream_miner.files.whole_baskets import whole_baskets
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.tools.check import summary
from stream_miner.tools.check.samples import Sample
from stream_miner.tools.check.summary import Commonest, Example, Trial
from stream_miner.tools.check.warnings import warnings_about

_ITEMS_SHOWN = 6


@dataclass
class Report:
    records: int | None
    filtered: int
    skipped: int
    tombstones: int
    rejects: list[dict[str, Any]]
    warnings: list[str] = field(default_factory=list)
    events: int | None = None  # that were taken, where they make up baskets
    withdrawals: int = 0  # among those
    transactions: int = 0  # baskets, under the name that programs read
    examples: list[Example] = field(default_factory=list)
    keys: Commonest | None = None
    items: Commonest | None = None
    basket_sizes: dict[str, int] | None = None
    times: list[str] | None = None
    thresholds: list[Trial] = field(default_factory=list)

    def lines(self) -> Iterator[tuple[str, str]]:
        """Pairs of a subject and what was found."""
        if self.records is not None:
            left_out = f"{self.filtered:,} left out by --where, {self.skipped:,} by their size"
            tombstones = f"; {self.tombstones:,} tombstones" if self.tombstones else ""
            yield "records", f"{self.records:,}; {left_out}{tombstones}"
        if self.events is not None:
            yield "events", f"{self.events:,} taken, of which {self.withdrawals:,} are withdrawals"
        yield "baskets", f"{self.transactions:,}"
        for each in self.examples:
            more = len(each.items) - _ITEMS_SHOWN
            items = ", ".join(each.items[:_ITEMS_SHOWN]) + (f" and {more} more" * (more > 0))
            yield "example", f"key {each.key!r}{f' at {each.time}' if each.time else ''}: {items}"
        for subject, tally in (("keys", self.keys), ("items", self.items)):
            if tally:
                listed = ", ".join(f"{name!r} {n:,}" for name, n in tally.commonest.items())
                yield subject, f"{tally.distinct:,}; commonest: {listed or 'none'}"
        if self.basket_sizes:
            yield "basket sizes", ", ".join(f"{k} {v:,}" for k, v in self.basket_sizes.items())
            yield "times", " to ".join(self.times or ["none"])
        for trial in self.thresholds[:1]:
            yield "window", f"{trial.size:,} baskets of the busiest key, {trial.key!r}"
        for trial in self.thresholds:
            threshold = f"at --min-support {trial.min_support:g} (count {trial.min_count:,})"
            limit = ", held down by --max-itemsets" if trial.limited else ""
            yield "itemsets", f"{trial.itemsets:,} {threshold}{limit}"
        for reject in self.rejects:
            yield "rejected", "{count:,} for {reason}, first at {place}: {detail}".format(**reject)
            yield "its value", reject["value"]
        for warning in self.warnings:
            yield "warning", warning


def report_on(sample: Sample, settings: WindowSettings, mapping: MappingSettings) -> Report:
    rows = Baskets.concat(sample.chunks or [pack([], mapping).baskets])
    baskets = whole_baskets(rows, mapping)
    rejects = [
        vars(each) | {"value": each.value[:300].decode(errors="backslashreplace")}
        for each in sorted(sample.rejected.values(), key=lambda each: -each.count)
    ]
    report = Report(
        sample.records or None, sample.filtered, sample.skipped, sample.tombstones, rejects
    )
    if rows.labels is not None:
        report.events, report.withdrawals = len(rows), int(rows.labels["withdraws"].sum())
        if mapping.max_basket_size:
            unlimited = whole_baskets(rows, replace(mapping, max_basket_size=None))
            report.skipped = len(unlimited) - len(baskets)
    report.warnings = list(warnings_about(sample, baskets, mapping))
    if len(baskets):
        report.transactions = len(baskets)
        report.examples = summary.examples(baskets)
        report.keys = summary.tally(baskets.keys, baskets.key_numbers)
        report.items = summary.tally(baskets.names, baskets.items)
        report.basket_sizes = summary.basket_sizes(baskets)
        report.times = summary.time_range(baskets)
        report.thresholds = list(
            summary.trials(baskets, settings.with_grouping(GroupingSettings()))
        )
    return report
