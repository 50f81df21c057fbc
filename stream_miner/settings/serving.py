"""Where a long-running command answers HTTP, and how it logs."""

from dataclasses import dataclass

from stream_miner.settings.declare import Settings, one_of, setting, whole


@dataclass(frozen=True)
class ServingSettings(Settings):
    host: str = setting(
        "127.0.0.1", str, "Serve HTTP on this address. 0.0.0.0 opens it to the network.", "ADDRESS"
    )
    port: int | None = setting(
        None,
        whole(0, 65535),
        "Serve HTTP on this port; 0 is any free one. Default: 6066 for worker, 6067 for batch, "
        "8080 for view and demo, or a free one if that is taken.",
        "PORT",
    )
    log_level: str = setting(
        "info",
        one_of("debug", "info", "warning", "error"),
        "Log from this level up: debug, info, warning or error.",
        "LEVEL",
    )
    log_format: str = setting("text", one_of("text", "json"), "Log as text or as json.", "FORMAT")
