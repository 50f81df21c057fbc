"""The settings that a key's table and its messages depend on."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.declare import duration, same_setting, setting, switch, whole
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.thresholds import Thresholds

LARGEST_WINDOW = 100_000_000

_baskets = whole(1, LARGEST_WINDOW)


def count_or_span(value: Any) -> int | timedelta:
    timed = isinstance(value, timedelta) or str(value)[-1:].isalpha()
    return duration(value) if timed else _baskets(value)


@dataclass(frozen=True)
class WindowSettings(GroupingSettings, Thresholds):
    DEFAULT_MIN_COUNT: ClassVar[int] = 5

    window: int | timedelta = setting(
        10_000, count_or_span, "A key's last N baskets, or a span of event time: 15m.", "N|SPAN"
    )
    max_itemsets: int = setting(
        100_000,
        whole(1, 100_000_000),
        "Raise the least count until a table has at most N itemsets.",
        "N",
    )
    max_table_size: int = setting(
        50,
        whole(1, 100_000),
        "Raise the least count until a table's item names, summed over its rows, fit MB megabytes.",
        "MB",
    )
    slide: int | None = setting(
        None,
        whole(1),
        "End a step after every N baskets of a key, or N events where they are grouped. "
        "Default: each commit in the worker, 100 in replay.",
        "N",
    )
    no_updates: bool = setting(False, switch, "Report only itemsets that come or go.")
    max_window_size: int = setting(
        10_000_000,
        _baskets,
        "Refuse events that would take a time window past N baskets, or any window past N ids.",
        "N",
    )
    max_basket_size: int | None = same_setting(BasketSettings, "max_basket_size")
    max_items: int = same_setting(BasketSettings, "max_items")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.grouped:  # the reader applies these two, so no window depends on them
            object.__setattr__(self, "max_basket_size", None)
            object.__setattr__(self, "max_items", BasketSettings.max_items)

    @property
    def span(self) -> timedelta | None:
        """A time window's span, or None for a count window."""
        return self.window if isinstance(self.window, timedelta) else None

    @property
    def timed(self) -> bool:
        return isinstance(self.window, timedelta)
