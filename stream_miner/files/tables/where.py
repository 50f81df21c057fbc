"""--where over a table: JMESPath, with each test run once for each distinct value that it reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from stream_miner.files.tables.table import InputTable, number_groups, trimmed
from stream_miner.jit.dialect import Flags
from stream_miner.mapping.expressions import Interpreter, Node, is_true, parse, walk

_MISSING = ("na", "n/a", "nan", "null", "none", "#n/a", "-")
_SIGNS = {"\N{MINUS SIGN}": "-"} | dict.fromkeys(
    " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", ""
)
_NUMERALS = {
    None: str.maketrans(_SIGNS),
    "point": str.maketrans(_SIGNS | {",": ""}),
    "comma": str.maketrans(_SIGNS | {".": "", ",": "."}),
}
# Only the first child of these reads the row; the others read what that one found.
_CHAINS = ("subexpression", "index_expression", "pipe", "projection", "filter_projection")


def filter_rows(table: InputTable, where: str, decimal: str | None) -> InputTable:
    return table.filter(_test(table, parse("--where", where), decimal))


def _test(table: InputTable, node: Node, decimal: str | None) -> Flags:
    match node["type"]:
        case "not_expression":
            return ~_test(table, node["children"][0], decimal)
        case "and_expression" | "or_expression":
            # The second test sees only the rows that the first leaves open, so it can be guarded.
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
    try:
        digits = cell.translate(_NUMERALS[decimal])
        number = int(digits) if digits.lstrip("-").isdecimal() else float(digits)
    except ValueError:
        if kind is object:
            return cell
        if cell.lower() in _MISSING:
            return None
        raise ValueError(f"{cell[:40]!r} is not a plain number; see --decimal") from None
    return bool(number) if kind is bool else number
