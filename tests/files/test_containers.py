"""Workbooks, archives, compression, folders and several files."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from datetime import date, datetime, time

import cramjam
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from stream_miner.errors import InputError
from stream_miner.files import source
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from tests.reading import rows

BY_ID = {"basket": "id", "items": "item"}
TABLE = [["id", "item"], [1, "tea"], [1, "007"], [2, 85123]]
CSV = b"id,item\n1,tea\n1,007\n2,85123\n"
BASKETS = [["tea", "007"], ["85123"]]
PARTS = {"part-2.csv": b"id,item\n1,tea\n", "part-10.csv": b"ITEM;ID\n007;1\n85123;2\n"}
COMPRESSIONS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: bytes(cramjam.zstd.compress(data)),
}


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in table.items() if isinstance(table, dict) else enumerate(table):
                sheet.write_row(number, 0, row)
    return data.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture(params=["zip", "tar.gz", "folder"])
def read_members(request, read, tmp_path):
    def read_members(members, **options):
        if request.param != "folder":
            pack = zipped if request.param == "zip" else tarred
            return read(f"a.{request.param}", pack(members), **options)
        for name, content in members.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return read_all(str(tmp_path), FileSettings(**options))

    return read_members


@pytest.mark.parametrize(("suffix", "compress"), COMPRESSIONS.items())
def test_compression(read, suffix, compress):
    assert read(f"a.csv.{suffix}", compress(CSV), **BY_ID).to_lists() == BASKETS
    twice = compress(b"tea 007\n") + compress(b"85123\n")
    assert read(f"a.dat.{suffix}", twice).to_lists() == BASKETS
    with pytest.raises(InputError, match="data is damaged"):
        read(f"a.csv.{suffix}", compress(CSV)[:-5], **BY_ID)


def test_a_basket_may_span_files_and_notes_are_passed_over(read_members):
    notes = dict.fromkeys(("README.txt", "_SUCCESS", ".part-2.csv.crc", "__MACOSX/._a"), b"x y")
    assert read_members(PARTS | notes, **BY_ID).to_lists() == BASKETS


def test_unlike_files_are_chosen_by_name(read_members):
    members = {"orders.csv": CSV, "shops.csv": b"id,town\n1,Rome\n", "about.txt": b"x"}
    with pytest.raises(InputError, match=r"several kinds.*--member.*orders\.csv"):
        read_members(members, **BY_ID)
    with pytest.raises(InputError, match=r"shops\.csv has no column 'item'.*--member"):
        read_members(members, **BY_ID, member="*.csv")
    assert read_members(members, **BY_ID, member="orders.csv").to_lists() == BASKETS


def test_an_error_names_its_file_and_line(read_members):
    with pytest.raises(InputError, match=r"b\.csv: line 3: id is empty"):
        read_members({"a.csv": CSV, "b.csv": b"id,item\n3,a\n,b\n"}, **BY_ID)


def test_a_table_format_with_deleted_rows_is_refused(read_members):
    with pytest.raises(InputError, match="Delta"):
        read_members({"a.parquet": b"", "_delta_log/0.json": b"{}"})


def test_a_partitioned_parquet_folder(tmp_path):
    frame = pd.DataFrame({"id": 1, "item": ["a", "b", "c"], "shop": ["007", "new york", "007"]})
    frame.to_parquet(tmp_path / "sales", partition_cols=["shop"])
    found = read_all(str(tmp_path / "sales"), FileSettings(**BY_ID, key="shop"))
    assert rows(found) == [("007", None, ["a", "c"]), ("new york", None, ["b"])]


def test_feather_and_arrow_streams(read, caplog):
    frame = pl.read_csv(CSV, infer_schema=False)
    feather = io.BytesIO()
    frame.to_pandas().to_feather(feather)
    for data in (feather, frame.write_ipc_stream(None)):
        assert read("a.arrow", data.getvalue(), **BY_ID, skip_lines=1).to_lists() == BASKETS
    assert "--skip-lines has no effect" in caplog.text


def test_a_workbook_reads_as_its_csv(read):
    titled = [["Sales report"], [], *TABLE]
    assert read("a.xlsx", workbook(notes=[["hello"]], a=titled), **BY_ID).to_lists() == BASKETS
    assert read("a.xlsx", workbook(a=titled), **BY_ID, skip_lines=2).to_lists() == BASKETS
    assert read("a.zip", zipped({"a.xlsx": workbook(a=TABLE)}), **BY_ID).to_lists() == BASKETS
    assert read("a.xlsx", workbook(a=BASKETS), layout="baskets").to_lists() == BASKETS
    assert read("a.xlsx", workbook(a=[["tea,007"], ["85123"]])).to_lists() == BASKETS
    ticks = [["a;b", "c"], [True, 0], [False, 1]]
    assert read("a.xlsx", workbook(empty=[], a=ticks)).to_lists() == [["a;b"], ["c"]]


def test_a_workbooks_dates_and_hours(read):
    row = [1, "tea", datetime(2024, 3, 1, 9, 15), date(2024, 3, 1), time(9, 15)]
    data = workbook(a=[["id", "item", "at", "day", "hour"], row])
    for columns in ("at", "day,hour"):
        assert rows(read("a.xlsx", data, **BY_ID, time=columns))[0][1] == "2024-03-01T09:15:00Z"


def test_several_sheets_are_asked_about(read):
    data = workbook(March=TABLE[:2], April=[TABLE[0], *TABLE[2:]], Notes=[["hello"]])
    with pytest.raises(InputError, match="--sheet 'March' or --sheet 'April'"):
        read("a.xlsx", data, **BY_ID)
    with pytest.raises(InputError, match="no sheet 'May' among 'March'"):
        read("a.xlsx", data, **BY_ID, sheet="May")
    assert read("a.xlsx", data, **BY_ID, sheet=["march", "April"]).to_lists() == BASKETS


def test_what_unpacks_to_too_much_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "ALWAYS_UNPACKED", 1 << 20)
    huge = b"a" * (4 << 20)
    packed = {f"a.csv.{suffix}": compress(huge) for suffix, compress in COMPRESSIONS.items()}
    packed |= {
        "a.zip": zipped({"a.csv": huge}),
        "b.zip": zipped({"a.dat.gz": gzip.compress(huge)}),
        "a.tar.gz": tarred({"a.csv": huge}),
        "a.xlsx": zipped({"xl/sharedStrings.xml": huge}),
    }
    for name, data in packed.items():
        with pytest.raises(InputError, match="unpacks to over"):
            read(name, data)


def test_a_stray_cell_at_the_far_corner_is_refused(read):
    data = workbook(a={0: ["id", "item"], 1_048_575: [None] * 16_383 + ["x"]})
    with pytest.raises(InputError, match="XFD1048576"):
        read("a.xlsx", data, **BY_ID)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped({"a.csv": CSV})[:-30], "archive cannot be read"),
        (zipped({"a.csv": CSV}).replace(b"a.csv\xcb", b"a.csv\xff"), "damaged"),
        (zipped({"b.zip": zipped({"a.csv": CSV})}), "within an archive"),
        (zipped({}), "no data file"),
        (b"\xd0\xcf\x11\xe0 and no more", "workbook is damaged"),
    ],
    ids=["cut", "changed", "nested", "empty", "old workbook"],
)
def test_a_damaged_container_is_refused(read, data, message):
    with pytest.raises(InputError, match=message):
        read("a.zip", data, **BY_ID)
