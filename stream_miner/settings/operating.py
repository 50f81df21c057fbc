"""The settings of `dead-letters`."""

from dataclasses import dataclass

from stream_miner.errors import InputError
from stream_miner.rejections import REASONS
from stream_miner.settings.declare import Settings, one_of, setting, switch


@dataclass(frozen=True)
class DeadLetterSettings(Settings):
    replay: bool = setting(False, switch, "Send each dead letter back to the input, once.")
    reason: str | None = setting(
        None,
        one_of(*REASONS),
        "List each dead letter with this reason, or replay only those.",
        "NAME",
    )
    again: bool = setting(False, switch, "Also replay events that were refused after a replay.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.again and not self.replay:
            raise InputError("--again needs --replay")
