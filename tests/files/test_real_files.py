"""Public exports, as they were published."""

import json
from collections import Counter

import numpy as np
import polars as pl
import xlsxwriter

from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows
from tests.reading import rows
from tests.support import ROOT, data_file, run

RETAIL = "named/online_retail.csv.gz"


def read(name, **options):
    return read_all(str(data_file(f"named/{name}")), FileSettings(**options))


def lines(command, name, *options):
    result = run(command, data_file(name), *options)
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def test_groceries_ragged_and_one_hot():
    ragged, one_hot = (
        sorted(each["count"] for each in lines("mine", f"named/{name}.csv", "--kind", "all"))
        for name in ("groceries", "groceries_onehot")
    )
    assert (len(ragged), ragged) == (333, one_hot)


def test_scattered_rows_with_and_without_a_header():
    named = read(
        "Groceries_dataset.csv", basket="Member_number,Date", items="itemDescription", time="Date"
    )
    bare = read("Groceries_dataset_noheader.csv", no_header=True, basket="1,2", items="3", time="2")
    assert len(named) == 14_963
    assert named.times.tolist() == bare.times.tolist()
    assert Windows(WindowSettings(window="30d")).append(named).late == 0


def test_a_date_and_a_time_in_two_columns():
    options = {"basket": "Transaction", "items": "Item", "time": "Date,Time"}
    assert "NONE" in read("BreadBasket_DMS.csv", **options).names.to_list()
    bakery = read("BreadBasket_DMS.csv", **options, ignore_items="NONE")
    assert (len(bakery), "NONE" in bakery.names.to_list()) == (9531, False)
    assert rows(bakery)[0] == ("", "2016-10-30T09:58:11Z", ["Bread"])


def test_an_index_column_and_a_name_with_a_space_before_it():
    one_hot, ragged = read("basket_analysis_onehot.csv"), read("Market_Basket_Optimisation.csv")
    assert (len(one_hot), one_hot.names.size) == (999, 16)
    assert (len(ragged), ragged.names.size) == (7501, 119)


def test_a_categorical_table():
    options = ("--min-support", "0.1", "--count-only")
    assert lines("mine", "named/mushrooms.csv", "--layout", "table", *options) == [4885]


def test_online_retail_by_country():
    options = {"basket": "InvoiceNo", "items": "Description", "key": "Country"}
    retail = read("online_retail.csv.gz", **options, time="InvoiceDate")
    assert (len(retail), retail.keys.size) == (25_900, 38)
    assert (np.diff(retail.times) >= 0).all()
    belgium = ["POSTAGE" in items for key, _, items in rows(retail) if key == "Belgium"]
    assert Counter(belgium) == {True: 98, False: 119 - 98}


def test_online_retail_as_a_workbook(tmp_path):
    """The first days, with numbers and dates in cells of those types."""
    days = pl.read_csv(data_file(RETAIL), infer_schema=False, n_rows=10_000)
    days.write_csv(tmp_path / "a.csv")
    typed = {"strings_to_numbers": True, "default_date_format": "m/d/yyyy h:mm"}
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", typed) as book:
        days.with_columns(pl.col("InvoiceDate").str.to_datetime()).write_excel(book)
    options = {"basket": "InvoiceNo", "items": "StockCode", "key": "Country", "time": "InvoiceDate"}
    settings = FileSettings(**options, where="!starts_with(InvoiceNo, 'C') && UnitPrice > `0`")
    text, sheet = (rows(read_all(str(tmp_path / name), settings)) for name in ("a.csv", "a.xlsx"))
    assert len(text) > 300
    assert sheet == text


def test_the_figures_in_the_online_retail_recipe():
    recipe = ("--config", ROOT / "docs" / "examples" / "retail.toml", "--window", "7d")
    weeks = [
        next(week for week in report["thresholds"] if week["min_support"] == 0.01)
        for more in ((), ("--max-basket-size", 10_000))
        for report in lines("check", RETAIL, *recipe, *more)
    ]
    assert [week["itemsets"] for week in weeks] == [1231, 50_755]
    assert weeks[1]["size"] - weeks[0]["size"] == 26
