"""--where over a table: JMESPath, with each test run once for each distinct value that it reads."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from stream_miner.files.spelling import folded
from stream_miner.files.tables.table import MISSING, InputTable, number_groups, trimmed
from stream_miner.jit.dialect import Flags
from stream_miner.mapping.expressions import Interpreter, Node, is_true, parse, walk

_SPACES = re.compile(r"[\s']")
# A currency's sign or code on either side, and the brackets that accountants write for a minus.
_MONEY = re.compile(
    r"(\(?)([-+]?)(?:[A-Z]{0,3}[$£¤¥₠-₿]|[A-Z]{3})?([-+]?[\d.,]+)(?:[$£¤¥₠-₿]|[A-Z]{3})?\)?"
)
_GROUPED = {
    "point": (re.compile(r"[-+]?\d{1,3}(,\d\d\d?)*,\d{3}(\.\d*)?"), ","),
    "comma": (re.compile(r"[-+]?\d{1,3}(\.\d{3})+(,\d*)?"), "."),
}
# Only the first child of these reads the row; the others read what that one found.
_CHAINS = ("subexpression", "index_expression", "pipe", "projection", "filter_projection")
_VALUES_COMPARED = 1000

_log = logging.getLogger(__name__)


def filter_rows(table: InputTable, where: str, decimal: str | None) -> InputTable:
    return table.filter(_test(table, parse("--where", where), decimal))


def columns_tested(table: InputTable, where: str) -> set[int]:
    return {table.find("--where", name) for name in _columns_read(parse("--where", where))}


def _test(table: InputTable, node: Node, decimal: str | None) -> Flags:
    match node["type"]:
        case "not_expression":
            return ~_test(table, node["children"][0], decimal)
        case "and_expression" | "or_expression":
            # The second test sees only the undecided rows, so the first can keep errors from it.
            verdicts = _test(table, node["children"][0], decimal)
            undecided = verdicts == (node["type"] == "and_expression")
            verdicts[undecided] = _test(table.filter(undecided), node["children"][1], decimal)
            return verdicts
    return _test_distinct(table, node, decimal)


def _test_distinct(table: InputTable, node: Node, decimal: str | None) -> Flags:
    columns = {name: table.columns[table.find("--where", name)] for name in _columns_read(node)}
    firsts, groups = number_groups([*columns.values()] or [pl.Series(np.zeros(len(table)))])
    cells = {name: _json(column.gather(firsts)) for name, column in columns.items()}
    kinds = _kinds(node)
    _tell_near_misses(node, cells)
    interpreter = Interpreter()
    verdicts = np.empty(len(firsts), np.bool_)
    for group in range(len(firsts)):
        try:
            row = {name: _typed(cells[name][group], kinds.get(name), decimal) for name in columns}
            verdicts[group] = is_true(interpreter.search(node, row))
        except ValueError as error:
            if all(cells[name][group] is not None for name in columns):
                raise table.error(firsts[group], f"--where: {error}") from None
            verdicts[group] = False  # an empty cell starts with nothing and contains nothing
    return verdicts[groups]


def _tell_near_misses(node: Node, cells: dict[str, list[Any]]) -> None:
    """A test for 'paid' is exact, so warn of a cell such as `Paid` or `paid.`."""
    if node["type"] != "comparator" or len(cells) != 1:
        return
    for text in (each["value"] for each in node["children"] if each["type"] == "literal"):
        if isinstance(text, str) and text:
            wanted = folded(text)
            for cell in next(iter(cells.values()))[:_VALUES_COMPARED]:
                if isinstance(cell, str) and cell != text and folded(cell).rstrip(".") == wanted:
                    _log.warning("--where tells %a from %a: it compares exactly", cell, text)
                    break


def _columns_read(node: Node) -> Iterator[str]:
    if node["type"] == "field":
        yield node["value"]
    elif node["type"] != "expref":
        for child in node["children"][: 1 if node["type"] in _CHAINS else None]:
            yield from _columns_read(child)


def _json(column: pl.Series) -> list[Any]:
    if column.dtype.is_temporal():
        column = column.cast(pl.String)
    return trimmed(column.cast(pl.Float64) if column.dtype.is_decimal() else column).to_list()


def _kinds(node: Node) -> dict[str, type]:
    """A CSV's cells are text. One is a number or a boolean where the test treats it as one."""
    if node["type"] == "field":
        return {node["value"]: object}
    literals = [each["value"] for each in walk(node) if each["type"] == "literal"]
    operands = node["children"]
    if node["type"] == "comparator":
        kind = type(literals[0]) if literals else object
    elif node.get("value") == "contains" and operands[0]["type"] == "literal" and literals[0]:
        kind = type(literals[0][0]) if isinstance(literals[0], list) else str
    else:
        return {}
    return {each["value"]: kind for each in operands if each["type"] == "field"}


def _typed(cell: Any, kind: type | None, decimal: str | None) -> Any:
    if not isinstance(cell, str) or kind not in (int, float, bool, object):
        return cell
    if kind in (bool, object) and cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    if (number := _number(cell, decimal)) is not None:
        return bool(number) if kind is bool else number
    if kind is object:
        return cell
    if cell.lower() in MISSING:
        return None
    if working := [f"--decimal {sign}" for sign in _GROUPED if _number(cell, sign) is not None]:
        raise ValueError(f"{cell[:40]!r} is a number only with {' or '.join(working)}")
    raise ValueError(f"{cell[:40]!r} is not a number: compare it with text in single quotes")


def _number(cell: str, decimal: str | None) -> float | None:
    if cell.isdecimal() and len(cell) < 100:  # the usual case, before the slower tests
        return int(cell)
    text = _SPACES.sub("", cell).replace("\N{MINUS SIGN}", "-")
    if (money := _MONEY.fullmatch(text)) and (" " in cell or not re.search("[A-Z]{3}", cell)):
        text = ("-" if money[1] else money[2]) + money[3]
    if decimal:
        grouped, sign = _GROUPED[decimal]
        if sign in text and not grouped.fullmatch(text):
            return None
        text = text.replace(sign, "").replace(",", ".")
    try:
        return int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return None
