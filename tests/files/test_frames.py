import random
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix

from stream_miner import Window
from stream_miner.errors import InputError
from stream_miner.files.frames import is_frame, to_baskets
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from tests.reading import rows


def read(frame, **options):
    return to_baskets(frame, FileSettings(**options))


@pytest.fixture(params=["polars", "lazy", "pandas", "parquet"])
def read_columns(request, tmp_path):
    def read_columns(columns, **options):
        if request.param == "pandas":
            return read(pd.DataFrame(columns), **options)
        frame = pl.DataFrame(columns, strict=False)
        if request.param == "parquet":
            frame.write_parquet(tmp_path / "a.parquet")
            return read_all(str(tmp_path / "a.parquet"), FileSettings(**options))
        return read(frame.lazy() if request.param == "lazy" else frame, **options)

    return read_columns


def test_one_item_a_row_agrees_with_grouping_by_hand(read_columns):
    rng = random.Random(1)
    hours = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(30)]
    choices = {
        "id": range(40),
        "shop": "xy",
        "at": hours,
        "item": [1.0, 2.5, None, 3.0],
        "n": (0, 1),
    }
    columns = {name: rng.choices(values, k=300) for name, values in choices.items()}
    baskets = {}
    for order, shop, at, item, wanted in zip(*columns.values(), strict=True):
        if wanted:
            baskets.setdefault((shop, order), []).append((at, item))
    expected = [
        (
            shop,
            min(at for at, _ in lines).isoformat() + "Z",
            list(dict.fromkeys(f"{item:g}" for _, item in lines if item)),
        )
        for (shop, _), lines in baskets.items()
    ]
    found = read_columns(columns, basket="id", items="item", key="shop", time="at", where="n > `0`")
    assert rows(found) == sorted(expected, key=lambda row: row[1])


@pytest.mark.parametrize(
    ("columns", "options", "baskets"),
    [
        ({"a": [True, False, None], "b": [0, 1, 0]}, {}, [["a"], ["b"], []]),
        ({"a": [1.0, float("nan")], "b": [0, 3]}, {"layout": "onehot"}, [["a"], ["b"]]),
        ({"x": [["a", None], [], None, ["b"]]}, {}, [["a"], [], [], ["b"]]),
        ({"id": [1, 2], "x": [[7, 8], [7]]}, {"items": "x"}, [["7", "8"], ["7"]]),
        ({"1": ["a", "b"], "2": ["c", None]}, {"layout": "baskets"}, [["a", "c"], ["b"]]),
        ({"a": [True], "b": [2.0], "c": [None]}, {"layout": "table"}, [["a=true", "b=2"]]),
        (
            {"a": [Decimal("2.00")], "d": [date(2024, 1, 2)]},
            {"fields": ["a", "d"]},
            [["a=2", "d=2024-01-02"]],
        ),
        ({"id": [1], "x": [2**62 + 1]}, {"basket": "id", "items": "x"}, [[str(2**62 + 1)]]),
        ({"id": [], "x": []}, {"basket": "id", "items": "x"}, []),
        ({}, {}, []),
    ],
)
def test_layouts(read_columns, columns, options, baskets):
    assert read_columns(columns, **options).to_lists() == baskets


def test_a_date_beside_an_hour(read_columns):
    columns = {"d": [datetime(2024, 1, 2)], "t": [time(3, 4)], "a": [1]}
    assert rows(read_columns(columns, time=["d", "t"])) == [("", "2024-01-02T03:04:00Z", ["a"])]


def test_an_unclear_frame_is_refused(read_columns):
    with pytest.raises(InputError, match="'order', 'item'"):
        read_columns({"order": [5], "item": ["a"]})


def test_a_list_of_records_needs_the_path_that_the_error_names(read_columns):
    columns = {"lines": [[{"sku": "a"}, {"sku": "b"}], None, [{"sku": "c"}]]}
    for options in ({}, {"items": "lines"}):
        with pytest.raises(InputError, match=r"--items 'lines\[\]\.sku'"):
            read_columns(columns, **options)
    assert read_columns(columns, items="lines[].sku").to_lists() == [["a", "b"], [], ["c"]]


def test_a_one_hot_matrix_has_its_columns_as_items():
    matrix = np.array([[True, False, True], [False, True, False]])
    for each in (matrix, matrix.astype(int), matrix * 1.0, matrix.tolist(), csr_matrix(matrix)):
        assert read(each).to_lists() == [["0", "2"], ["1"]]
    assert read(matrix * 3, layout="onehot").to_lists() == [["0", "2"], ["1"]]
    assert read(matrix.astype(int), layout="baskets").to_lists() == [["1", "0"], ["0", "1"]]
    assert read(np.array([[5, 1], [0, 1]])).to_lists() == [["5", "1"], ["0", "1"]]
    assert len(Window(min_count=1).extend(matrix).added) == 2


def test_an_arrow_table_is_read_by_rows():
    assert read(pa.table({"a": [1, 0, 1], "b": [0, 1, 1]})).to_lists() == [["a"], ["b"], ["a", "b"]]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pd.cut([5, np.nan], [0, 10]), "(0, 10]"),
        (pd.cut([5, np.nan], [0, 10], labels=["low"]), "low"),
        (pd.Categorical([7, None]), "7"),
        (pd.arrays.IntervalArray.from_tuples([(0, 1), None], closed="both"), "[0.0, 1.0]"),
        (pd.PeriodIndex(["2024-03", None], freq="M"), "2024-03"),
        (pd.array([7, None], "Int64"), "7"),
        (pd.array([0.5, None], "Float32"), "0.5"),
        (pd.array(["a", None], "string[python]"), "a"),
        (pd.array([7, None], "int8[pyarrow]"), "7"),
        (pd.arrays.SparseArray(["a", None]), "a"),
        (pd.to_timedelta(["1h", None]), "1h"),
        (np.array([0.5, np.nan], np.float16), "0.5"),
    ],
    ids=lambda each: str(getattr(each, "dtype", "")),
)
def test_pandas_extension_types(column, value):
    frame = pd.DataFrame({"x": column})
    assert read(frame, layout="table").to_lists() == [[f"x={value}"], []]


def test_pandas_intervals_and_periods_in_parquet(tmp_path):
    columns = {
        "i": pd.arrays.IntervalArray.from_tuples([(0, 1.5), None]),
        "p": pd.PeriodIndex(["2024-03", None], freq="M"),
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "a.parquet")
    found = read_all(str(tmp_path / "a.parquet"), FileSettings(layout="table"))
    assert found.to_lists() == [["i=(0.0, 1.5]", "p=2024-03"], []]


def test_lists_of_ticks_draw_a_notice(caplog):
    read([[1, 0, 1], [0, 1, 0]])
    assert "layout='onehot'" in caplog.text
    assert read([[1, 0, 1], [0, 1, 0]], layout="onehot").to_lists() == [["0", "2"], ["1"]]


def test_what_only_pandas_has():
    mixed = pd.DataFrame({"id": [1, 1, 1, 2, 2], "x": [1, "1", True, np.nan, 2.0]})
    assert read(mixed, basket="id", items="x").to_lists() == [["1", "true"], ["2"]]
    assert read(mixed.set_index("id"), basket="id", items="x").to_lists() == [["1", "true"], ["2"]]
    sales = pd.DataFrame({"id": [5, 5, 6], "x": pd.Categorical(["a", "b", "a"])})
    assert read(sales, basket="id", items="x").to_lists() == [["a", "b"], ["a"]]
    pivot = pd.crosstab(sales.id, sales.x)
    for frame in (pivot, pivot.astype(pd.SparseDtype(bool, False)), pivot.astype("boolean")):
        assert read(frame).to_lists() == [["a", "b"], ["a"]]
    zoned = pd.DataFrame({"a": [1], "at": [pd.Timestamp("2024-07-01 12:00", tz="Europe/Paris")]})
    assert rows(read(zoned, time="at")) == [("", "2024-07-01T10:00:00Z", ["a"])]


def test_other_iterables_are_baskets():
    baskets = [["a", "b"], ["a"]]
    for each in (iter(baskets), pd.Series(baskets), pl.Series(baskets), map(tuple, baskets)):
        assert not is_frame(each)
        assert read(each).to_lists() == baskets
    with pytest.raises(InputError, match="not a str"):
        read("orders.csv")


def test_no_table_library_is_loaded_for_lists_events_or_ragged_files(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\nc\n")
    code = """if True:
        import sys
        from stream_miner.files import frames, reading
        from stream_miner.settings.files import FileSettings
        frames.to_baskets([["a"]], FileSettings())
        reading.read_all("a.csv", FileSettings())
        print(sorted({"polars", "pandas"} & set(sys.modules)))
    """
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output == "[]\n"
