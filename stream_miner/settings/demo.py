"""How fast and how long the demo's shop runs."""

from dataclasses import dataclass, fields
from datetime import timedelta

from stream_miner.settings import declare
from stream_miner.settings.declare import Settings, same_setting, setting, switch, whole
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.window import WindowSettings

SHOP_WINDOW = 2000  # baskets: a window of this size sees each of the shop's crazes rise and fall


@dataclass(frozen=True)
class DemoSettings(Settings):
    rate: int = setting(600, whole(1, 10_000_000), "Baskets a second, over all stores.", "N")
    duration: timedelta | None = setting(
        None, declare.duration, "Stop after so long. Default: at Ctrl-C.", "SPAN"
    )
    events: int | None = setting(None, whole(1, 2**62), "Stop after N baskets.", "N")
    seed: int = setting(0, whole(0), "The same seed gives the same baskets.", "N")
    events_only: bool = setting(
        False, switch, "Mine nothing: print the baskets as JSON Lines, for produce or replay."
    )


@dataclass(frozen=True)
class DemoWindow(WindowSettings):
    """The shop sells whole baskets, whatever a shared configuration file says of real events."""

    NOT_OFFERED = frozenset(each.name for each in fields(GroupingSettings))

    window: int | timedelta = same_setting(WindowSettings, "window", SHOP_WINDOW)
