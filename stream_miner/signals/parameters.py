"""The settings of signals as compiled code sees them."""

from typing import NamedTuple

from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings

MOST_ITEMS = 4  # in a signal
MOST_FIRING = 100  # signals of one key
FEWEST_BETWEEN_LOOKS = 4  # baskets of a count window

_LOOKS_A_WINDOW = 128  # at most, but there are always two looks in each recent part


class LookParameters(NamedTuple):
    """Extents are in microseconds in a time window, and in baskets in a count window."""

    timed: int
    targeted: int
    window: int
    recent: int
    interval: int  # between looks
    accept_after: int
    growth_millionths: int

    @staticmethod
    def of(window_settings: WindowSettings, settings: SignalSettings) -> "LookParameters":
        window, recent = settings.extents(window_settings.window)
        # A look without a target costs more, since every recent basket is a source of candidates.
        looks = 8 if settings.target else 3
        interval = min(max(recent // looks, window // _LOOKS_A_WINDOW), recent // 2)
        return LookParameters(
            timed=int(window_settings.timed),
            targeted=int(settings.target is not None),
            window=window,
            recent=recent,
            interval=max(interval, FEWEST_BETWEEN_LOOKS),
            accept_after=min(settings.accept_after * window, 2**62),
            growth_millionths=round(settings.min_growth * 10**6),
        )
