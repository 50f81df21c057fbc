"""Window settings as they are stored: each value in force, spelt as on the command line."""

from dataclasses import fields
from functools import lru_cache

import msgspec

from stream_miner.columns.items import item_names
from stream_miner.errors import MinerError
from stream_miner.settings.declare import flag_of, spell
from stream_miner.settings.grouping import GROUPING_NAMES
from stream_miner.settings.window import WindowSettings

_OF_GROUPING = (*GROUPING_NAMES, "max_basket_size", "max_items")


def _in_force(settings: WindowSettings) -> dict[str, object]:
    values = {field.name: getattr(settings, field.name) for field in fields(WindowSettings)}
    values["min_support"] = settings.support
    values["min_count"] = settings.least_count
    values["containing"] = sorted(item_names(settings.containing))
    return {
        name: value if isinstance(value, int | list | None) else spell(value)
        for name, value in values.items()
    }


@lru_cache(8)
def encode_settings(settings: WindowSettings) -> str:
    values = _in_force(settings)
    if not settings.grouped:  # every snapshot holds this text, so keep it short
        values = {name: value for name, value in values.items() if name not in _OF_GROUPING}
    return msgspec.json.encode(values, order="sorted").decode()


@lru_cache(8)
def decode_settings(text: str) -> WindowSettings:
    try:
        return WindowSettings(**msgspec.json.decode(text))
    except (TypeError, ValueError) as error:
        raise MinerError(f"this release cannot use the stored settings {text}: {error}") from None


def differences(stored: WindowSettings, given: WindowSettings) -> list[str]:
    """A line for each setting that differs."""
    old, new = _in_force(stored), _in_force(given)
    return [
        f"{flag_of(name)}: stored {_shown(old[name])}, given {_shown(new[name])}"
        for name in old
        if old[name] != new[name]
    ]


def _shown(value: object) -> str:
    return "unset" if value is None or value == [] else str(value)
