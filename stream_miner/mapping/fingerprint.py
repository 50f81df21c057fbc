"""A mapping as stable text, so that the workers of one app can tell when theirs differ."""

from dataclasses import fields

import msgspec

from stream_miner.columns.items import item_names
from stream_miner.settings.declare import flag_of, spell
from stream_miner.settings.grouping import GROUPING_NAMES
from stream_miner.settings.mapping import MappingSettings


def mapping_text(settings: MappingSettings) -> str:
    """A JSON object of flags. Defaults are left out, so a release that adds a flag still agrees.

    The grouping is left out too, since workers take it from the app's stored settings.
    """
    flags = {
        flag_of(each.name): sorted(item_names(value)) if isinstance(value, tuple) else spell(value)
        for each in fields(MappingSettings)
        if (value := getattr(settings, each.name)) != each.default
        and each.name not in GROUPING_NAMES
    }
    return msgspec.json.encode(flags, order="sorted").decode()


def mapping_differences(ours: str, theirs: str) -> list[str]:
    """A line for each flag that differs between two results of `mapping_text`."""
    here, there = (msgspec.json.decode(text, type=dict[str, object]) for text in (ours, theirs))
    return [
        f"{repr(flag)[1:-1]}: {_shown(here.get(flag))} here, {_shown(there.get(flag))} there"
        for flag in sorted(here | there)
        if here.get(flag) != there.get(flag)
    ]


def _shown(value: object) -> str:
    return "the default" if value is None else repr(value)
