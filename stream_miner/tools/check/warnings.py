"""The usual mistakes in a mapping, each detected in a sample and reported with its fix."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.texts import Texts
from stream_miner.files.spelling import folded
from stream_miner.jit.dialect import Flags, Ints, Longs
from stream_miner.mapping import mistakes
from stream_miner.mapping.mistakes import ENOUGH, Counts
from stream_miner.mapping.times import YEAR_1971, retimed_notice
from stream_miner.settings.mapping import MappingSettings
from stream_miner.tools.check.samples import Sample

_NULLS = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "NONE", "\\N"}
_PIECE_OF_LIST = re.compile(r"""^(?:.*=)?(?:c\(|[\[{(])['"].*|^[\[{][^\]}\n]*$""", re.MULTILINE)
# In microseconds: 2024030110 as epoch seconds.
_DATE_AND_HOUR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])0{6}")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def warnings_about(sample: Sample, baskets: Baskets, mapping: MappingSettings) -> Iterator[str]:
    yield from _in_records(sample, len(baskets), mapping)
    if mapping.delete_when and sample.chunks:
        yield from filter(None, [mistakes.keyless_withdrawals(Baskets.concat(sample.chunks))])
    yield from (proposals := sample.proposer.proposals() if sample.proposer else [])
    uses = np.bincount(baskets.items, minlength=baskets.names.size)  # of each item
    if len(baskets) >= ENOUGH:
        counts = Counts.of(baskets, _distinct(baskets.key_numbers), int(np.count_nonzero(uses)))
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
        yield from _in_items(baskets, uses, counts)
    elif len(baskets) and mapping.items:
        yield from filter(None, [mistakes.empty_baskets(Counts.of(baskets, 0, 0))])
    yield from _in_names(baskets, uses)
    yield from _in_spelling("keys", baskets.keys)
    times = baskets.times[baskets.times != NO_TIME]
    if len(times) and times.max() < YEAR_1971:
        yield (
            "Every time is before 1971, so --time may point to something that is not a time, "
            "or to dates that need --time-format."
        )
    elif len(times) and all(map(_DATE_AND_HOUR.fullmatch, map(str, times[:100].tolist()))):
        yield "Times are read as epoch seconds. If they are dates, give --time-format '%Y%m%d%H'."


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


def _in_names(baskets: Baskets, uses: Longs) -> Iterator[str]:
    if _are_numbers(baskets.names):
        return
    used = baskets.names.take(np.flatnonzero(uses).astype(np.int32))
    names = used.to_list()
    for name in sorted(_NULLS.intersection(names)):
        yield f"{name!r} counts as an item. If it marks a gap, give --ignore-items {name!r}."
    if piece := _PIECE_OF_LIST.search("\n".join(names)):
        yield (
            f"The item {piece[0][:40]!r} looks like a list, or a piece of one. In a table, name "
            "its column with --items. In an event, read JSON text with --items 'from_json(items)'."
        )
    yield from _in_spelling("items", used)


def _are_numbers(texts: Texts) -> bool:
    return bool((texts.utf8[: texts.offsets[-1]] - ord("0") < 10).all())


def _in_spelling(what: str, texts: Texts) -> Iterator[str]:
    first_seen: dict[str, str] = {}
    for name in [] if _are_numbers(texts) else texts.to_list():
        other = first_seen.setdefault(folded(name), name)
        if other != name:
            yield (
                f"These {what} differ only in case, spacing or Unicode form, and count apart: "
                f"{other!a}, {name!a}."
            )
            return


def _in_sizes(baskets: Baskets) -> Iterator[str]:
    sizes = np.diff(baskets.offsets)
    if sizes.max() > max(100, 10 * np.median(sizes)):
        yield (
            f"The largest basket has {sizes.max():,} items, and the median {np.median(sizes):.0f}. "
            "A few huge baskets make many itemsets: see --max-basket-size."
        )


def _in_items(baskets: Baskets, uses: Longs, totals: Counts) -> Iterator[str]:
    total = len(baskets)
    rare = baskets.names.take(np.flatnonzero(uses == 1).astype(np.int32))
    named = rare.to_list() if rare.size > total / 2 else []
    fields = Counter(name.partition("=")[0] for name in named if "=" in name)
    ids = [name for name, values in fields.most_common() if values > total / 2]
    for name in ids:
        yield (
            f"The field {name} looks like an id: {fields[name]:,} of its values occur once in "
            f"{total:,} events. It fills the window and is in no pattern: leave it out of --fields."
        )
    if ids or total < 10 * ENOUGH:
        return
    if advice := mistakes.nothing_frequent(totals):
        yield advice
    elif rare.size >= 0.95 * total and _with_rare(baskets, uses == 1) >= 0.95 * total:
        yield (
            f"Nearly every basket has an item that looks like an id, such as {rare.at(0)!r}. "
            "Point --items to the product, not to the order or its line."
        )


def _with_rare(baskets: Baskets, is_rare: Flags) -> int:
    """How many baskets hold a rare item."""
    owners = np.repeat(np.arange(len(baskets)), np.diff(baskets.offsets))
    return len(np.unique(owners[is_rare[baskets.items]]))
