"""A result for each key's baskets, as if each key had a file of its own."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from batch.association.measures import Rules
from batch.errors import ResultTooLargeError
from batch.negfin.search import Progress
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.errors import InputError
from stream_miner.settings.mining import SearchSettings

Chosen = TypeVar("Chosen", bound=SearchSettings)
Found = TypeVar("Found", bound=Itemsets | Rules | int)


def search_each_key(
    search: Callable[[Baskets, Chosen, Progress | None], Found],
    baskets: Baskets,
    settings: Chosen,
    progress: Progress | None = None,
) -> dict[str, Found]:
    """Each key's result, by key in order of code point. --max-result-size covers them all."""
    if len(baskets) and baskets.keys.to_list() == [""]:
        raise InputError("--per-key: no basket has a key. Name its column or field with --key")
    results: dict[str, Found] = {}
    done = rows = size = 0

    def report(share: float) -> None:
        if progress:
            progress((done + share * len(of_key)) / len(baskets))

    for key, of_key in _baskets_by_key(baskets):
        try:
            found = results[key] = search(of_key, settings, report)
        except ResultTooLargeError as error:
            raise error.of_key(key) from None
        report(1)
        done += len(of_key)
        if isinstance(found, Itemsets | Rules):
            rows, size = rows + len(found), size + found.nbytes
            if size > settings.max_result_size * 10**6:
                what = "rules" if isinstance(found, Rules) else "itemsets"
                exact = done == len(baskets)
                raise ResultTooLargeError(
                    rows, what, exact=exact, megabytes=settings.max_result_size
                )
    return results


def _baskets_by_key(baskets: Baskets) -> Iterator[tuple[str, Baskets]]:
    rows = np.argsort(baskets.key_numbers, kind="stable")
    starts = np.searchsorted(baskets.key_numbers[rows], np.arange(baskets.keys.size + 1))
    for key, number in sorted((key, number) for number, key in enumerate(baskets.keys.to_list())):
        if starts[number] < starts[number + 1]:
            yield key, baskets.take(rows[starts[number] : starts[number + 1]])
