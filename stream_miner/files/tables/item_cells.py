"""Which of a table's cells are items: those that the options name, or those of its layout."""

import polars as pl

from stream_miner.errors import InputError
from stream_miner.files.cell_lists import decoded, splitter_for
from stream_miner.files.options import no_effect
from stream_miner.files.tables import cells, one_hot
from stream_miner.files.tables.cells import Cells
from stream_miner.files.tables.table import InputTable
from stream_miner.mapping.expressions import Interpreter, parse
from stream_miner.settings.files import FileSettings


def find_items(table: InputTable, taken: set[int], settings: FileSettings) -> list[Cells]:
    """`taken` are the columns that hold the basket's id, key and time."""
    columns, layout = table.columns, settings.layout
    if layout == "events" or (layout == "lines" and not table.has_basket_rows):
        raise InputError(f"--layout {layout} does not apply to a table")
    if settings.items or settings.fields or layout == "items":
        return _named_items(table, settings)
    rest = [n for n, name in enumerate(table.header) if n not in taken and not cells.is_index(name)]
    if table.has_basket_rows:
        return [cells.values_of(columns[table.find("--items", "items")])]
    if layout == "baskets" or (not layout and len(rest) == 1 and cells.has_lists(columns[rest[0]])):
        _require_header(table, rest)
        return [cells.items_of(table, columns[n], settings.item_separator) for n in rest]
    if layout != "table":  # where a column's name is no item
        rest = [n for n in rest if table.header[n] not in map(str, settings.ignore_items)]
    if layout is None:
        _require_one_hot(table, rest)
    cells.require_names(table, rest)
    no_effect(settings, "a table without --items", "item_separator")
    if layout == "table":
        return [cells.fields_of(table, columns[index]) for index in rest]
    return [one_hot.ticks_of(table, index) for index in one_hot.item_columns(table, rest)]


def _require_header(table: InputTable, indexes: list[int]) -> None:
    if any(splitter_for([table.header[index]]) for index in indexes):
        raise InputError("the first row holds a list, so it is no header: give --no-header")


def _require_one_hot(table: InputTable, indexes: list[int]) -> None:
    others = [table.columns[n] for n in indexes if not one_hot.is_one_hot(table.columns[n])]
    has_ids_only = len(indexes) - len(others) > 1 and all(map(one_hot.is_row_id, others))
    if has_ids_only or (indexes and not others):
        return
    _require_header(table, indexes)
    problem = f"cannot tell the layout of a table with the columns {table.listing()}"
    for column in filter(cells.has_lists, others):
        raise InputError(f"{problem}. If each row lists a basket, give --items {column.name!r}")
    nearly = f" ({others[0].name!r} is not 0/1)" if 0 < 2 * len(others) < len(indexes) else ""
    raise InputError(
        f"{problem}. Give one of:\n"
        "  --basket COL --items COL        one item a row\n"
        "  --items COL --item-separator ,  one basket a row, listed in one cell\n"
        "  --layout baskets                one basket a row, an item in each cell\n"
        f"  --layout onehot                 a column for each item{nearly}\n"
        "  --layout table                  column=value items; or choose with --fields A,B"
    )


def _named_items(table: InputTable, settings: FileSettings) -> list[Cells]:
    items = _item_columns(table, settings.items or "")
    fields = [table.columns[index] for index in table.find_all("--fields", settings.fields)]
    if not items and not fields:
        raise InputError(f"one item a row needs --basket and --items, of {table.listing()}")
    if settings.layout == "onehot" or not items:
        no_effect(settings, "these columns", "item_separator")
    if settings.layout == "onehot":
        return [
            one_hot.ticks_of(table, table.find("--items", each.name)) for each in items + fields
        ]
    if settings.layout == "table" and items:
        no_effect(settings, "the columns of --items: name them with --fields", "layout")
    if len(items) > 1 and all(map(one_hot.is_one_hot, items)) and settings.layout != "baskets":
        return [
            *(one_hot.ticks_of(table, table.find("--items", each.name)) for each in items),
            *(cells.fields_of(table, column) for column in fields),
        ]
    one_a_row = len(items) == 1 and not (fields or settings.item_separator or settings.grouped)
    if one_a_row and len(table) and not cells.has_lists(items[0]):
        raise InputError(
            f"--items needs --basket, the column that rows of one basket share, of "
            f"{table.listing()}; or --item-separator, if one cell lists a basket's items"
        )
    return [
        *(cells.items_of(table, column, settings.item_separator) for column in items),
        *(cells.fields_of(table, column) for column in fields),
    ]


def _item_columns(table: InputTable, items: str) -> list[pl.Series]:
    """The named columns, or what a path such as `lines[].sku` finds in a column of records."""
    name, bracket, path = items.partition("[")
    if not bracket or table.matches(items) or not table.matches(name := name.strip('"')):
        return [table.columns[index] for index in table.find_all("--items", items)]
    node, interpreter, lists = parse("--items", bracket + path), Interpreter(), []
    for row, cell in enumerate(table.columns[table.find("--items", name)].to_list()):
        try:
            if isinstance(cell, str):
                cell = decoded(cell) if cell.strip() else None
            found = interpreter.search(node, cell.tolist() if hasattr(cell, "tolist") else cell)
            lists.append(list(map(cells.text_of, found if isinstance(found, list) else [found])))
        except ValueError as error:
            raise table.error(row, f"--items: {error}") from None
    return [pl.Series(items, lists, dtype=pl.List(pl.String))]
