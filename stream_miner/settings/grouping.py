"""How events make up baskets: which belong together, and which replace or withdraw others."""

import json
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import Any, Self

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, duration, nonblank, setting


def _expression(value: Any) -> str:
    """A list of names, as a library call or a TOML file may give, becomes a JMESPath list."""
    if isinstance(value, list | tuple):
        names = [name for each in value if (name := str(each).strip())]
        value = json.dumps(names, ensure_ascii=False) if names else ""
    return nonblank(value)


def _expression_or_none(value: Any) -> str | None:
    return None if value in ("", (), []) else _expression(value)


@dataclass(frozen=True)
class GroupingSettings(Settings):
    basket: str | None = setting(
        None,
        _expression_or_none,
        "A key's events with one value of this JMESPath are one basket. "
        "In a table: the columns that rows of one basket share.",
        "PATH",
    )
    basket_gap: timedelta | None = setting(
        None, duration, "A basket is a session: each event is within SPAN of another.", "SPAN"
    )
    basket_every: timedelta | None = setting(
        None, duration, "A basket is a period of this length, counted from the epoch.", "SPAN"
    )
    id: str | None = setting(
        None,
        _expression,
        "The path of an event's id. A later event with the same key and id replaces it.",
        "PATH",
    )
    delete_when: str | None = setting(
        None, _expression, "An event for which this is true withdraws the one with its id.", "TEST"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delete_when and not self.id:
            raise InputError("--delete-when needs --id, which tells what an event withdraws")
        if self.id and self.id == self.basket:
            raise InputError(
                "--id and --basket are the same, so each event would replace the rest of its "
                "basket. Give only --id if an event holds a whole basket, and else a line's own id"
            )

    @property
    def grouped(self) -> bool:
        """Whether a basket can be more than one event, or change after it has come.

        Events are then read with labels. A table that has only --basket is the exception: it is
        read as whole baskets, with no labels and with --max-basket-size applied.
        """
        return bool(self.basket or self.id or self.grouped_by_time)

    @property
    def grouped_by_time(self) -> bool:
        return bool(self.basket_gap or self.basket_every)

    def with_grouping(self, other: "GroupingSettings") -> Self:
        """These settings, with the other's grouping in place of their own."""
        return replace(self, **{name: getattr(other, name) for name in GROUPING_NAMES})


GROUPING_NAMES = tuple(each.name for each in fields(GroupingSettings))
