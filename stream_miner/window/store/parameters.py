"""The window settings as compiled code sees them."""

from datetime import timedelta
from fractions import Fraction
from typing import NamedTuple

from stream_miner.jit.dialect import inline
from stream_miner.settings.window import LARGEST_WINDOW, WindowSettings


class Parameters(NamedTuple):
    # Both are 0 in a grouped window, whose columns are told when to leave.
    length: int  # of a count window, or 0
    span: int  # of a time window in microseconds, or 0
    max_size: int
    slide: int  # or 0
    least_count: int
    support_numerator: int
    support_denominator: int
    max_itemsets: int
    max_table_bytes: int
    min_length: int
    wanted: int  # the items of `containing` have the numbers below this
    updates: int  # whether changes of count are reported

    # No result depends on the rest.
    free_words: int = 2 << 20  # once a key's bit rows take more words than this,
    sparsity: int = 256  # an item must be in one basket of so many to have a bit row
    few_candidates: int = 32  # are not worth pruning
    unpacked_slots: int = 16  # the first keys are never packed, however small
    work_between_checks: int = 1 << 18  # of the budget: about half a millisecond

    @staticmethod
    def of(settings: WindowSettings, wanted: int) -> "Parameters":
        window = 0 if settings.grouped else settings.window
        support = _rounded_up(settings.support)
        return Parameters(
            length=0 if isinstance(window, timedelta) else window,
            span=window // timedelta(microseconds=1) if isinstance(window, timedelta) else 0,
            max_size=settings.max_window_size,
            slide=min(settings.slide or 0, 2**62),
            least_count=settings.least_count,
            support_numerator=support.numerator,
            support_denominator=support.denominator,
            max_itemsets=settings.max_itemsets,
            max_table_bytes=settings.max_table_size * 10**6,
            min_length=settings.min_length,
            wanted=wanted,
            updates=int(not settings.no_updates),
        )


def _rounded_up(support: Fraction) -> Fraction:
    """The least fraction at or above `support` that a window can have.

    It gives the same counts as `support`, and its products fit in 64 bits.
    """
    nearest = support.limit_denominator(LARGEST_WINDOW)
    if nearest >= support:
        return nearest
    # The next term of the Farey sequence.
    residue = -pow(nearest.numerator, -1, nearest.denominator) % nearest.denominator
    denominator = LARGEST_WINDOW - (LARGEST_WINDOW - residue) % nearest.denominator
    return Fraction((1 + nearest.numerator * denominator) // nearest.denominator, denominator)


@inline
def base_count(parameters: Parameters, size: int) -> int:
    """The threshold for a window of this size, before the limits on the table raise it."""
    return max(
        parameters.least_count,
        -(-parameters.support_numerator * size // parameters.support_denominator),
    )


@inline
def within_limits(parameters: Parameters, itemsets: int, name_bytes: int) -> bool:
    return itemsets <= parameters.max_itemsets and name_bytes <= parameters.max_table_bytes
