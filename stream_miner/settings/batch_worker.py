"""What the batch worker publishes for each key, and how often."""

from dataclasses import dataclass
from datetime import timedelta

from stream_miner.settings.declare import Settings, duration, setting, switch, whole
from stream_miner.settings.mining import RuleSettings


@dataclass(frozen=True)
class ResultSettings(RuleSettings):
    """Without a support or a count, each window is mined at its own."""

    max_itemsets: int = setting(
        100_000,
        whole(1, 100_000_000),
        "Raise the least count until at most N itemsets qualify.",
        "N",
    )
    max_rules: int = setting(1000, whole(0), "Publish a key's N best rules; 0 for none.", "N")


@dataclass(frozen=True)
class RoundSettings(Settings):
    once: bool = setting(False, switch, "Mine what has changed and exit, with 1 if an audit fails.")
    interval: timedelta = setting(
        timedelta(minutes=1), duration, "Look for new snapshots this often.", "SPAN"
    )
    all_keys: bool = setting(False, switch, "Also mine the windows of all keys as one.")
