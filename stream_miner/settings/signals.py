"""What signals look for, and how large a rise must be."""

from dataclasses import dataclass, fields
from datetime import timedelta
from fractions import Fraction
from typing import Any

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, exact, setting, spell, whole
from stream_miner.settings.thresholds import Thresholds
from stream_miner.settings.window import WindowSettings, count_or_span

_DEFAULT_PARTS = 8  # the recent part is one of so many parts of the window
_MOST_PARTS = 1000  # each look reads the whole window, so its cost grows with this
_FEWEST_RECENT = 8  # baskets
SMALLEST_WINDOW = 32  # baskets. Among fewer, no rise can be told from chance


def _item(value: Any) -> str:
    if not isinstance(value, str | int) or not (name := str(value).strip()):
        raise ValueError(f"{value!r} is not one item, such as level=error")
    name.encode()  # a lone surrogate raises a ValueError
    return name.lower() if isinstance(value, bool) else name


def _growth(value: Any) -> Fraction:
    if not 1 <= (factor := exact(value)) <= 1000:
        raise ValueError(f"{value} is not a factor from 1 to 1000: 1.5 is a rise by half")
    return factor


@dataclass(frozen=True)
class SignalSettings(Settings):
    target: str | None = setting(
        None,
        _item,
        "Signal the combinations in which this item's rate has risen, such as level=error. "
        "Default: those that make up a larger share of the baskets.",
        "ITEM",
    )
    recent: int | timedelta | None = setting(
        None,
        count_or_span,
        "The newest part of the window, which signals compare with the rest. "
        "Default: an eighth of it.",
        "N|SPAN",
    )
    min_growth: Fraction = setting(
        Fraction(3, 2), _growth, "The least rise that matters, as a factor.", "FACTOR"
    )
    accept_after: int = setting(
        4,
        whole(1, 1_000_000),
        "Take a rise as the new normal, and resolve its signal, once it has lasted N windows.",
        "N",
    )

    def extents(self, window: int | timedelta) -> tuple[int, int]:
        """The window and its recent part, in baskets or microseconds.

        Raises InputError if these settings do not suit the window.
        """
        whole_window = _in_units(window)
        if isinstance(window, int) and window < SMALLEST_WINDOW:
            raise InputError(f"signals need a --window of {SMALLEST_WINDOW} baskets or more")
        if self.recent is None:
            return whole_window, max(whole_window // _DEFAULT_PARTS, _FEWEST_RECENT)
        given = f"--recent {spell(self.recent)} does not suit --window {spell(window)}"
        if isinstance(self.recent, timedelta) != isinstance(window, timedelta):
            raise InputError(f"{given}: both must be numbers of baskets, or both spans")
        recent = _in_units(self.recent)
        if not 2 * recent <= whole_window <= _MOST_PARTS * recent:
            raise InputError(f"{given}: it must be from a thousandth to half of the window")
        if recent < _FEWEST_RECENT:
            raise InputError(f"--recent must hold {_FEWEST_RECENT} baskets or more")
        return whole_window, recent


@dataclass(frozen=True)
class WindowOfSignals(WindowSettings):
    """Without the flags of tables and steps, on which no signal depends."""

    NOT_OFFERED = frozenset(
        {each.name for each in fields(Thresholds)}
        | {"max_itemsets", "max_table_size", "slide", "no_updates"}
    )


def _in_units(extent: int | timedelta) -> int:
    return extent // timedelta(microseconds=1) if isinstance(extent, timedelta) else extent
