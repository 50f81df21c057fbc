"""Named columns, and the numbering of a column's values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from stream_miner.errors import InputError
from stream_miner.jit.dialect import Flags, Ints, Longs
from stream_miner.settings.mapping import names


@dataclass(frozen=True)
class InputTable:
    header: list[str]  # which may repeat a name, or leave one out
    columns: list[pl.Series]
    rows: Longs  # where each stood in the source
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"

    def __len__(self) -> int:
        return len(self.rows)

    def filter(self, keep: Flags) -> "InputTable":
        if keep.all():
            return self
        mask = pl.Series(keep)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.locate(int(self.rows[row]))}: {message}")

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
            hint = "Text goes in single quotes." if flag == "--where" else "See also --no-header."
            raise InputError(f"{flag}: there is no column {name!r} among {self.listing()}. {hint}")
        return found[0]

    def find_all(self, flag: str, listed: str | Sequence[str]) -> list[int]:
        """The columns in `A,B`, unless one column has that very name."""
        whole = listed if isinstance(listed, str) else ",".join(listed)
        wanted = [whole] if whole and self.matches(whole) else names(listed)
        return [self.find(flag, name) for name in wanted]

    def listing(self) -> str:
        shown = ", ".join(repr(name[:40]) for name in self.header[:30])
        return shown + (f" and {len(self.header) - 30} more" if len(self.header) > 30 else "")


def factorize(column: pl.Series) -> tuple[list[Any], Ints]:
    """The distinct values with None last, and each row's number among them."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise InputError(f"the column {column.name!r} holds {column.dtype}, not text or numbers")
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


def first_rows(columns: Sequence[pl.Series]) -> Longs:
    """For each row, the first one that has the same values."""
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    first = frame.with_row_index("row").select(pl.col("row").min().over(frame.columns))
    return first.to_series().to_numpy().astype(np.int64)


def number_groups(columns: Sequence[pl.Series]) -> tuple[Longs, Longs]:
    """The first row of each distinct combination of values, and each row's number among them."""
    first = first_rows(columns)
    leads = first == np.arange(len(first))
    return np.flatnonzero(leads), (np.cumsum(leads) - 1)[first]


def trimmed(column: pl.Series) -> pl.Series:
    """Without outer spaces, and with null for a blank or NaN."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String).str.strip_chars().replace("", None)
    return column
