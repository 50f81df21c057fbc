"""The usual mistakes in a mapping, each told from a sample and named with its cure."""

import re
from collections import Counter
from collections.abc import Iterator
from unicodedata import normalize

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.jit.dialect import Ints
from stream_miner.mapping import mistakes
from stream_miner.mapping.mistakes import ENOUGH, Counts
from stream_miner.mapping.times import YEAR_1971, retimed_notice
from stream_miner.settings.mapping import MappingSettings
from stream_miner.tools.check.samples import Sample

_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def warnings_about(sample: Sample, baskets: Baskets, mapping: MappingSettings) -> Iterator[str]:
    yield from _in_records(sample, len(baskets), mapping)
    if mapping.delete_when and sample.chunks:
        yield from filter(None, [mistakes.keyless_withdrawals(Baskets.concat(sample.chunks))])
    yield from (proposals := sample.proposer.proposals() if sample.proposer else [])
    if len(baskets) >= ENOUGH:
        counts = Counts.of(baskets, _distinct(baskets.key_numbers), _distinct(baskets.items))
        is_of_events = mapping.basket or mapping.grouped_by_time
        yield from filter(
            None, [mistakes.unique_keys(counts, "basket" if is_of_events else "event")]
        )
        tests = [mistakes.empty_baskets]
        if is_of_events:
            tests.append(mistakes.lone_events)
        elif not mapping.grouped and not any("--basket" in each for each in proposals):
            tests.append(mistakes.single_items)
        yield from filter(None, (test(counts) for test in tests))
        yield from _in_sizes(baskets)
        yield from _in_items(baskets, counts)
    yield from _in_spelling("items", baskets.names.to_list())
    yield from _in_spelling("keys", baskets.keys.to_list())
    times = baskets.times[baskets.times != NO_TIME]
    if len(times) and times.max() < YEAR_1971:
        yield "Every time is before 1971, so --time may point to something that is not a time."


def _distinct(numbers: Ints) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def _in_records(sample: Sample, taken: int, mapping: MappingSettings) -> Iterator[str]:
    if (unread := sample.rejected.get("bad_json")) and _BINARY.search(unread.value):
        yield (
            "Values are binary, probably Avro or Protobuf. Give --schema-registry URL, or "
            "--value-schema FILE if their producer uses no registry."
        )
    labels = [chunk.labels for chunk in sample.chunks if chunk.labels is not None]
    withdraws = np.concatenate([np.zeros(0, np.bool_), *(each["withdraws"] for each in labels)])
    is_filtering = sample.filtered or (mapping.where and withdraws.any())
    if is_filtering and not taken and not sample.skipped and withdraws.all():
        yield mistakes.ALL_FILTERED
    if sample.retimed:
        yield retimed_notice(sample.retimed, sample.retimed_key)


def _in_spelling(what: str, names: list[str]) -> Iterator[str]:
    first_seen: dict[str, str] = {}
    for name in names:
        other = first_seen.setdefault(" ".join(normalize("NFKC", name).casefold().split()), name)
        if other != name:
            yield f"These {what} differ in case or spacing, and count apart: {other!a}, {name!a}."
            return


def _in_sizes(baskets: Baskets) -> Iterator[str]:
    sizes = np.diff(baskets.offsets)
    if sizes.max() > max(100, 10 * np.median(sizes)):
        yield (
            f"The largest basket has {sizes.max():,} items, and the median {np.median(sizes):.0f}. "
            "A few huge baskets make many itemsets: see --max-basket-size."
        )


def _in_items(baskets: Baskets, totals: Counts) -> Iterator[str]:
    total = len(baskets)
    counts = np.bincount(baskets.items, minlength=baskets.names.size)
    rare = baskets.names.take(np.flatnonzero(counts == 1).astype(np.int32)).to_list()
    fields = Counter(name.partition("=")[0] for name in rare if "=" in name)
    ids = [name for name, values in fields.most_common() if values > total / 2]
    for name in ids:
        yield (
            f"The field {name} looks like an id: {fields[name]:,} of its values occur once in "
            f"{total:,} events. It fills the window and is in no pattern: leave it out of --fields."
        )
    owners = np.repeat(np.arange(total), np.diff(baskets.offsets))
    with_rare = len(np.unique(owners[counts[baskets.items] == 1]))
    if ids or total < 10 * ENOUGH:
        return
    if advice := mistakes.nothing_frequent(totals):
        yield advice
    elif with_rare >= 0.95 * total:
        yield (
            f"Nearly every basket has an item that looks like an id, such as {rare[0]!r}. "
            "Point --items to the product, not to the order or its line."
        )
