"""How a file, or a frame, lays out its baskets."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from stream_miner.settings.declare import nonblank, one_of, setting, switch, texts, whole
from stream_miner.settings.mapping import NONE, MappingSettings, names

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
        "Default: detected.",
        "LAYOUT",
    )
    no_header: bool = setting(False, switch, "The file has no header: its columns are 1, 2, ...")
    skip_lines: int = setting(0, whole(0), "Skip the first N lines of each file.", "N")
    comment: str | None = setting(
        None,
        nonblank,
        "Skip lines that start with this text; none skips no comment or total. "
        "Default: # or %, followed by a space.",
        "TEXT",
    )
    sheet: tuple[str, ...] = setting(
        (),
        texts,
        "Read this sheet of a workbook. May be repeated. Default: the one with the columns.",
        "NAME",
    )
    member: tuple[str, ...] = setting(
        (),
        names,
        "Read only the files of a folder or an archive that match, such as '*.csv'.",
        "A,B",
    )
    fill_down: tuple[str, ...] = setting(
        (),
        names,
        "Give an empty cell in these columns the value above it. With none, --where tests each "
        "row's own cell, even where an order has it on one row only.",
        "A,B",
    )
    delimiter: str | None = setting(
        None, _delimiter, "What separates a CSV's cells. Default: detected.", "CHAR"
    )
    decimal: str | None = setting(
        None,
        one_of("point", "comma"),
        "The decimal sign of numbers that --where compares; the other one groups thousands.",
        "point|comma",
    )
    encoding: str | None = setting(
        None, _encoding, "The file's encoding. Default: detected.", "NAME"
    )

    @property
    def comment_marker(self) -> str | None:
        return None if self.comment == NONE else self.comment

    @property
    def non_item_columns(self) -> tuple[str, ...]:
        """The columns that hold a basket's id, key and time."""
        options = (each for each in (self.key, self.time) if each and each != NONE)
        return (*self.basket_columns, *(name for each in options for name in names(each)))

    @property
    def item_columns(self) -> tuple[str, ...]:
        return (*names(self.items or ""), *self.fields)

    @property
    def named_columns(self) -> set[str]:
        """The names that a header must have, in lower case."""
        named = (*self.item_columns, *self.non_item_columns)
        return {name.casefold() for name in named if not name.isdecimal()}

    @property
    def basket_columns(self) -> tuple[str, ...]:
        """--basket as a table reads it: names with commas between them, or a list of names."""
        with suppress(ValueError):
            if self.basket and self.basket.startswith('["'):
                return names(json.loads(self.basket))
        return names(self.basket or "")
