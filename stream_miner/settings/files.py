"""How a file, or a frame, lays out its baskets."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from stream_miner.settings.declare import one_of, setting, switch, whole
from stream_miner.settings.mapping import MappingSettings, names

LAYOUTS = ("lines", "events", "baskets", "items", "onehot", "table")


def _delimiter(value: Any) -> str:
    text = "\t" if value in ("tab", r"\t") else str(value)
    if len(text.encode()) != 1 or text in '"\r\n':
        raise ValueError(f"{value!r} is not one character such as ; or the word tab")
    return text


def _encoding(value: Any) -> str:
    try:
        "".encode(str(value))
    except LookupError:
        raise ValueError(f"{value!r} is not an encoding such as utf-8 or cp1252") from None
    return str(value)


@dataclass(frozen=True)
class FileSettings(MappingSettings):
    layout: str | None = setting(
        None,
        one_of(*LAYOUTS),
        "lines: a basket a line, split on spaces. events: JSON Lines. baskets: a basket a row. "
        "items: an item a row. onehot: a column an item. table: items are column=value. "
        "Default: told from the file.",
        "LAYOUT",
    )
    no_header: bool = setting(False, switch, "The CSV has no header: its columns are 1, 2, ...")
    skip_lines: int = setting(0, whole(0), "Pass over the first N lines of a CSV.", "N")
    delimiter: str | None = setting(
        None, _delimiter, "What separates a CSV's cells. Default: told from the file.", "CHAR"
    )
    decimal: str | None = setting(
        None,
        one_of("point", "comma"),
        "The decimal sign of numbers that --where compares; the other one groups thousands.",
        "point|comma",
    )
    encoding: str | None = setting(
        None, _encoding, "The file's encoding. Default: told from the file.", "NAME"
    )

    @property
    def basket_columns(self) -> tuple[str, ...]:
        """--basket as a table reads it: names with commas between them, or a list of names."""
        with suppress(ValueError):
            if self.basket and self.basket.startswith('["'):
                return names(json.loads(self.basket))
        return names(self.basket or "")
