"""How a setting is declared, and the kinds of value that one can have."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from datetime import timedelta
from fractions import Fraction
from typing import Any, ClassVar, TypeVar

from stream_miner.errors import InputError

T = TypeVar("T")

_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}


@dataclass(frozen=True)
class Declaration:
    parse: Callable[[Any], Any]
    help: str
    metavar: str
    secret: bool


def setting(
    default: T, parse: Callable[[Any], Any], help: str, metavar: str = "", *, secret: bool = False
) -> T:
    """Declare a field of a `Settings` class. `parse` takes text, or a value that it returned."""
    declaration = Declaration(parse, help, metavar, secret)
    return field(default=default, repr=not secret, metadata={"declaration": declaration})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Settings:
    """A frozen group of settings that parses and checks its values when it is made."""

    NOT_OFFERED: ClassVar[frozenset[str]] = frozenset()  # inherited fields that get no flag

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is None:
                value = declared.default
            if value is not None:
                try:
                    value = declared.metadata["declaration"].parse(value)
                except ValueError as error:
                    raise InputError(f"{flag_of(declared.name)}: {error}") from None
            object.__setattr__(self, declared.name, value)


def same_setting(group: type[Settings], name: str, default: Any = None) -> Any:
    """Declare another group's setting again, perhaps with another default."""
    declared = next(each for each in fields(group) if each.name == name)
    return field(default=default or declared.default, metadata=declared.metadata)


def take_keywords(group: type[Settings], keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove the keywords that are settings of this group, and return them."""
    return {each.name: keywords.pop(each.name) for each in fields(group) if each.name in keywords}


def switch(value: Any) -> bool:
    """An option that is on or off, and takes no value on the command line."""
    if not isinstance(value, bool):
        raise ValueError(f"{value!r} is neither true nor false")
    return value


def nonblank(value: Any) -> str:
    if not (text := str(value).strip()):
        raise ValueError("it is empty")
    return text


def texts(value: str | Iterable[Any]) -> tuple[Any, ...]:
    """An option that can be repeated."""
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def whole(least: int, most: int = 2**31 - 1) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not re.fullmatch(r"-?[0-9]{1,20}", str(value)) or not least <= int(value) <= most:
            raise ValueError(f"{value!r} is not a whole number from {least} to {most}")
        return int(value)

    return parse


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        for choice in choices:
            if choice.lower() == str(value).lower():
                return choice
        raise ValueError(f"{value!r} is not one of {', '.join(choices)}")

    return parse


def exact(value: Any) -> Fraction:
    """A number as it was typed, so that 0.07 is 7/100 and not the float nearest to it."""
    text = str(value).strip()
    if not re.fullmatch(r"(\d+/[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?)%?", text):
        raise ValueError(f"{value!r} is not a number of 0 or more")
    return Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)


def share(advice: str = "") -> Callable[[Any], Fraction]:
    def parse(value: Any) -> Fraction:
        part = exact(value)
        if part > 1:
            raise ValueError(f"{value} is not a share from 0 to 1{advice}")
        return part

    return parse


def duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        span = value
    elif match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)", str(value).strip()):
        span = timedelta(milliseconds=float(match[1]) * _UNITS[match[2]])
    else:
        raise ValueError(f"{value!r} is not a duration such as 200ms, 30s, 15m, 2h or 7d")
    if not timedelta(0) < span <= timedelta(days=365_000):
        raise ValueError(f"{value!r} must be longer than zero, and 1000 years at most")
    return span


def spell(value: object) -> str:
    """A parsed value, written as a user would type it."""
    if isinstance(value, timedelta):
        millis = value / timedelta(milliseconds=1)
        unit = next((unit for unit, size in _UNITS.items() if millis % size == 0), "ms")
        return f"{millis / _UNITS[unit]:.15g}{unit}"
    if isinstance(value, Fraction):
        return str(float(value)) if exact(float(value)) == value else str(value)
    return str(value)
