"""Named columns, and the numbering of a column's values."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from stream_miner.errors import InputError
from stream_miner.jit.dialect import Flags, Ints, Longs
from stream_miner.settings.mapping import names

TEXTS = (pl.String, pl.Categorical, pl.Enum)
MISSING = ("na", "n/a", "nan", "null", "none", "#n/a", "-")  # as programs write an empty cell


@dataclass(frozen=True)
class InputTable:
    header: list[str]  # which may repeat a name, or leave one out
    columns: list[pl.Series]
    rows: Longs  # where each stood in the source
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    has_basket_rows: bool = False  # each row is a basket, listed in the column `items`
    lacking: dict[str, str] = field(default_factory=dict)  # by column, a joined file that lacks it

    @staticmethod
    def of(header: list[str], columns: list[pl.Series], **more: Any) -> "InputTable":
        header = [name.strip() for name in header]
        columns = [
            _without_extension(column).alias(name)
            for name, column in zip(header, columns, strict=True)
        ]
        return InputTable(header, columns, np.arange(len(columns[0]) if columns else 0), **more)

    def __len__(self) -> int:
        return len(self.rows)

    def filter(self, keep: Flags) -> "InputTable":
        if keep.all():
            return self
        mask = pl.Series(keep)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])

    def without(self, rows: Longs) -> "InputTable":
        keep = np.ones(len(self), np.bool_)
        keep[rows] = False
        return self.filter(keep)

    def with_column(self, index: int, column: pl.Series) -> "InputTable":
        return replace(self, columns=[*self.columns[:index], column, *self.columns[index + 1 :]])

    def with_constants(self, values: dict[str, str]) -> "InputTable":
        """With a column for each value, unless there is one of its name."""
        new = [name for name in values if name not in self.header]
        columns = (pl.repeat(values[name], len(self), eager=True).alias(name) for name in new)
        return replace(self, header=[*self.header, *new], columns=[*self.columns, *columns])

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.locate(int(self.rows[row]))}: {message}")

    def value_error(self, numbers: Ints, number: int, message: str) -> InputError:
        """For the first row that has one of the values that `factorize` numbered."""
        return self.error(int(np.argmax(numbers == number)), message)

    def matches(self, name: str) -> list[int]:
        exact = [index for index, each in enumerate(self.header) if each == name]
        folded = [each.casefold() for each in self.header]
        return exact or [index for index, each in enumerate(folded) if each == name.casefold()]

    def find(self, flag: str, name: str) -> int:
        """A column's position. Letter case matters only where it tells two apart."""
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(f"{flag}: {len(found)} columns are named {name!r}")
        if not found:
            hint = "See also --no-header."
            if flag == "--where":
                hint = "Text goes in single quotes."
            elif name.isdecimal():
                hint = "To number them, give --no-header; for a basket a row, --layout baskets."
            raise InputError(f"{flag}: there is no column {name!r} among {self.listing()}. {hint}")
        if file := self.lacking.get(self.header[found[0]]):
            raise InputError(
                f"{flag}: {file} has no column {name!r}. Leave that file out, as with --member"
            )
        return found[0]

    def find_all(self, flag: str, listed: str | Sequence[str]) -> list[int]:
        """The columns in `A,B`, unless one column has that very name."""
        whole = listed if isinstance(listed, str) else ",".join(listed)
        wanted = [whole] if whole and self.matches(whole) else names(listed)
        return [self.find(flag, name) for name in wanted]

    def listing(self) -> str:
        shown = ", ".join(repr(name[:40]) for name in self.header[:30])
        return shown + (f" and {len(self.header) - 30} more" if len(self.header) > 30 else "")


def _without_extension(column: pl.Series) -> pl.Series:
    """In Parquet and Arrow, pandas keeps an interval as a record and a period as a number."""
    if not isinstance(kind := column.dtype, pl.BaseExtension):
        return column
    stored, details = column.ext.storage(), kind.ext_metadata() or ""
    if kind.ext_name() == "pandas.interval":
        closed = json.loads(details)["closed"]
        layout = ("[" if closed in ("left", "both") else "(") + "{}, {}"
        layout += "]" if closed in ("right", "both") else ")"
        return stored.struct.unnest().select(pl.format(layout, "left", "right")).to_series()
    if kind.ext_name() == "pandas.period" and (unit := re.search(r'"([YMDh])(-DEC)?"', details)):
        moments = stored.fill_null(0).to_numpy().astype(f"datetime64[{unit[1]}]")
        return pl.Series(np.datetime_as_string(moments)).set(stored.is_null(), None)
    return stored


def is_plain(column: pl.Series) -> bool:
    return not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary))


def factorize(column: pl.Series) -> tuple[list[Any], Ints]:
    """The distinct values with None last, and each row's number among them."""
    if not is_plain(column):
        raise InputError(
            f"the column {column.name!r} holds records, lists or bytes, not text or numbers. "
            f"For a field of a list's records, give a path such as --items '{column.name}[].sku'"
        )
    if column.dtype == pl.Duration:
        column = column.dt.to_string("polars")
    if not (column.dtype.is_numeric() or column.dtype == pl.Datetime):
        column = column.cast(pl.String)
    values = column.unique(maintain_order=True).drop_nulls()
    if column.dtype == pl.String:
        numbers = column.cast(pl.Enum(values)).to_physical().cast(pl.Int32)
    else:
        new = pl.int_range(len(values), dtype=pl.Int32, eager=True)
        numbers = column.replace_strict(values, new, default=None, return_dtype=pl.Int32)
    if column.dtype == pl.Float32:  # as a Python float, 0.1 would be 0.10000000149
        values = values.cast(pl.String).cast(pl.Float64)
    return [*values.to_list(), None], numbers.fill_null(len(values)).to_numpy(writable=True)


def number_groups(columns: Sequence[pl.Series]) -> tuple[Longs, Longs]:
    """The first row of each distinct combination of values, and each row's number among them."""
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    least = frame.with_row_index("row").select(pl.col("row").min().over(frame.columns))
    first = least.to_series().to_numpy().astype(np.int64)
    leads = first == np.arange(len(first))
    return np.flatnonzero(leads), (np.cumsum(leads) - 1)[first]


def trimmed(column: pl.Series) -> pl.Series:
    """Without outer spaces, and with null for a blank or NaN."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in TEXTS:
        return column.cast(pl.String).str.strip_chars().replace("", None)
    return column


def rows_where(columns: Sequence[pl.Series], test: Callable[[pl.Series, int], pl.Series]) -> Longs:
    """The rows whose cells all pass a test, which is given cells and their column's index.

    A column is tested only on the rows that are still left, and usually none are after the first.
    """
    rows = np.arange(len(columns[0]))
    for index, column in enumerate(columns):
        if len(rows):
            cells = column if len(rows) == len(column) else column.gather(rows)
            rows = rows[test(cells, index).to_numpy()]
    return rows


def blank_rows(columns: Sequence[pl.Series]) -> Longs:
    return rows_where(columns, lambda cells, _: trimmed(cells).is_null())
