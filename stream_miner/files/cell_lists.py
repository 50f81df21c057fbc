"""A list that was saved as one cell's text, by Python, NumPy, R, Spark, PostgreSQL or as JSON."""

import ast
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from stream_miner.columns.items import item_name
from stream_miner.errors import InputError

_LIST = re.compile(
    r"(?:frozenset|array)\([\[{](.*)[\]}](?:,\s*dtype=.*)?\)"
    r"|(?:c|list|set|frozenset|List|WrappedArray|ArraySeq)?\((.*)\)"
    r"|\[(.*)\]|\{(.*)\}|(?:character|integer)\(0\)()",
    re.DOTALL,
)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WRAPPED = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)")  # as NumPy 2 writes its scalars
_CUT_SHORT = re.compile(r"""(c\(|[\[{(])['"]""")
_NESTED = re.compile(r"""[\[{(]\s*['"\[{]|\[\d|\{\w+=|Row\(|:""")
_NUMBERS = re.compile(r"[-\d.]++(?:\s++[-\d.]++)++")
_MISSING = ("None", "nan", "NaN", "null", "NULL", "NA", "<NA>")

Splitter = Callable[[str], list[str]]


def splitter_for(cells: Iterable[Any], separator: str | None = None) -> Splitter | None:
    """What splits these cells, if most of them are lists."""
    texts = [text for cell in cells if isinstance(cell, str) and (text := cell.strip())]
    texts = [text for text in texts if text not in _MISSING]
    insides = [inside for text in texts if (inside := _inside(text)) is not None]
    # R writes a list of one as a plain word.
    if 2 * len(insides) <= len(texts) and not any(text.startswith('c("') for text in texts):
        return None
    bare = [re.sub(_QUOTED, "'", inside) for inside in insides]
    for sign in filter(None, (separator, ",", ";")):
        if any(sign in each for each in bare):
            return _splitter(rf"(?:(?!{re.escape(sign)})\S)(?:(?!{re.escape(sign)}).)*")
    if any(each.startswith("'") or _NUMBERS.fullmatch(each) for each in bare):
        return _splitter(r"\S+")  # NumPy writes no commas
    if all(text.startswith("[") for text in texts):
        return _splitter(r".+")
    return None  # names in brackets, such as {3F2504E0} and (blank)


def decoded(text: str) -> Any:
    """The value in a cell that holds JSON or a Python literal."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise InputError(f"{text[:40]!r} is neither JSON nor a Python value") from None


def _splitter(bare: str) -> Splitter:
    return partial(_split, re.compile(f"{_QUOTED}|{bare}"), cache(_element))


def _inside(text: str) -> str | None:
    match = _LIST.fullmatch(text)
    return match and _WRAPPED.sub(r"\1", match[match.lastindex or 0]).strip()


def _split(element: re.Pattern[str], name_of: Callable[[str], str], cell: str) -> list[str]:
    text = cell.strip()
    if (inside := _inside(text)) is not None:
        return list(map(name_of, element.findall(inside)))
    if _CUT_SHORT.match(text):
        raise InputError(f"the list {text[:40]!r} is cut short")
    return [] if text in _MISSING else [text]


def _element(text: str) -> str:
    text = text.strip()
    if text == "...":
        raise InputError("a list was cut short with ... when it was saved")
    if _NESTED.match(text):
        raise InputError(
            "a list holds records or lists, not items: name the field, as in --items 'COLUMN[].sku'"
        )
    if re.fullmatch(_QUOTED, text):
        return item_name(decoded(text) if "\\" in text else text[1:-1])
    if re.fullmatch(r"-?\d+\.0*", text):
        return text.partition(".")[0]
    return "" if text in _MISSING else text
