"""The grouping settings as compiled code sees them."""

from datetime import timedelta
from typing import NamedTuple

from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.window import WindowSettings

# Of a basket's names in a change message, each with its quotes and a comma. An itemset cannot be
# split, so it must fit in a record. This is what one event may have at the default record size. It
# does not follow --max-record-bytes, because a table must not depend on which worker mines it.
MAX_BASKET_BYTES = 393_750

_NO_LIMIT = 2**62


class GroupingRules(NamedTuple):
    """Spans are in microseconds. Zero stands for an option that is not given."""

    by_value: int
    by_id: int
    gap: int
    period: int
    max_basket_size: int
    max_items: int = _NO_LIMIT
    length: int = 0  # of a count window
    span: int = 0  # of a time window
    max_window_size: int = _NO_LIMIT

    # No result depends on these.
    spare_rows: int = 256  # that a log may waste before it is compacted
    small_rows: int = 32  # a key with no more than this keeps only its log between steps

    @staticmethod
    def without_window(settings: GroupingSettings, max_basket_size: int | None) -> "GroupingRules":
        return GroupingRules(
            by_value=int(bool(settings.basket)),
            by_id=int(bool(settings.id)),
            gap=_micros(settings.basket_gap),
            period=_micros(settings.basket_every),
            max_basket_size=max_basket_size or _NO_LIMIT,
        )

    @staticmethod
    def of(settings: WindowSettings) -> "GroupingRules":
        largest = min(settings.max_basket_size or _NO_LIMIT, settings.max_items)
        return GroupingRules.without_window(settings, largest)._replace(
            max_items=settings.max_items,
            length=settings.window if isinstance(settings.window, int) else 0,
            span=_micros(settings.span),
            max_window_size=settings.max_window_size,
        )


def _micros(span: timedelta | None) -> int:
    return span // timedelta(microseconds=1) if span else 0
