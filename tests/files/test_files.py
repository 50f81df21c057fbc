"""Each layout, also as spreadsheets and other programs save it."""

import gzip
import json
import os
import random
import sys

import pytest

from stream_miner.errors import InputError
from stream_miner.files import source
from stream_miner.files.reading import read_all, read_file
from stream_miner.settings.files import FileSettings
from tests.reading import HOUR, rows

LONG = """\
Order,Store,Date,Product,Quantity
2,south,2024-03-14 09:00,007,1
1,north,2024-03-13 10:05,crème,2
2,south,2024-03-14 08:30,1E5,1
1,north,2024-03-13 10:05,"tea, green",1
1,north,2024-03-13 10:05,crème,1
3,north,2024-03-15 11:00,,-1
"""
BY_ORDER = {"basket": "Order", "items": "Product", "key": "Store", "time": "Date"}
ORDERS = [
    ("north", "2024-03-13T10:05:00Z", ["crème", "tea, green"]),
    ("south", "2024-03-14T08:30:00Z", ["007", "1E5"]),
    ("north", "2024-03-15T11:00:00Z", []),
]
BASKETS = [["crème", "007"], ["1E5"], ["007", "1E5"]]
SAMPLES = {
    "a.dat": "crème 007\n1E5\n007\t1E5 \n",
    "a.jsonl": '{"items": ["crème", "007"]}\n["1E5"]\n["007", "1E5"]\n',
    "ragged.csv": "crème,007\n1E5\n007,1E5\n",
    "onehot.csv": ",crème,007,1E5\n0,1,TRUE,0\n1,0,false,1.0\n2,,True,1\n",
}


SAVED = {
    "as it is": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_every_layout_however_it_was_saved(read, save):
    for name, text in SAMPLES.items():
        assert read(name, save(text)).to_lists() == BASKETS, name
    assert rows(read("A.CSV.GZ", save(LONG), **BY_ORDER)) == ORDERS


def delimited(sign):
    return LONG.replace(",", sign).replace(f"tea{sign}", "tea,")


HEADER, _, BODY = LONG.partition("\n")
EXPORTS = {
    "semicolons": delimited(";").replace('"', ""),
    "tabs": delimited("\t"),
    "pipes": delimited("|"),
    "Excel's hint": "sep=;\n" + delimited(";"),
    "spaces after commas": delimited(", "),
    "Windows-1252": LONG.encode("cp1252"),
    "a title": "Sales report\nExported,today\n\n" + LONG,
    "a padded title": "Sales report,,,,\n,,,,\n" + LONG,
    "a total": LONG + "Total,,,,5\n",
    "empty rows": LONG + ",,,,\n,,,,\n",
    "a last comma": LONG.replace("\n", ",\n"),
    "a last comma below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "another case": f"{HEADER.upper().replace(',', ' ,')}\n{BODY}",
    "joined exports": LONG + LONG,
    "day first": LONG.replace("2024-03-13", "13/3/2024")
    .replace("2024-03-14", "14/3/2024")
    .replace("2024-03-15", "15/3/2024"),
    "month names": LONG.replace("2024-03-", "Mar ")
    .replace(" 0", " 2024 0")
    .replace("3 10", "3 2024 10")
    .replace("5 11", "5 2024 11"),
}


@pytest.mark.parametrize("text", EXPORTS.values(), ids=EXPORTS)
def test_an_export(read, text):
    assert rows(read("a.csv", text, **BY_ORDER)) == ORDERS


def test_a_guess_is_announced(read, caplog):
    read("a.csv", ("Sales\n" + LONG).encode("cp1252"), **BY_ORDER)
    assert "as cp1252" in caplog.text
    assert "line 2 as the header" in caplog.text


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    rng = random.Random(1)
    for _ in range(300):
        item = "".join(
            rng.choices(rng.sample("aZ0é½§→µ©±°£€牛乳😀мÃ\u0301", 4), k=rng.randint(1, 40))
        )
        assert read("a.dat", item).to_lists() == [[item]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_accent_far_into_a_file(read, encoding):
    text = (f"{'a' * 500},b\n" * 3000 + "é\n").encode(encoding)
    assert read("a.csv", text).to_lists()[-1] == ["é"]


def test_other_encodings_are_named(read):
    text = "молоко,хлеб\nсыр\n"  # noqa: RUF001
    found = read("a.csv", text.encode("cp1251"), encoding="cp1251").to_lists()
    assert found == [line.split(",") for line in text.split()]


@pytest.mark.parametrize(
    ("text", "options", "baskets"),
    [
        ('id,item\n1,12" pizza\n1,"two\nlines"\n2,NA\n', {}, [['12" pizza', "two\nlines"], ["NA"]]),
        ("id,item\n07,a\n7,b\n 07 ,c\n", {}, [["a", "c"], ["b"]]),
        ("id,item,s\n1,a,x\n1,b,y\n1,c,\n", {"key": "s"}, [["a", "c"], ["b"]]),
        ("id,item,hour\n1,a,9\n1,b,9\n", {"fields": "hour"}, [["a", "b", "hour=9"]]),
        ("id,item\n1,a|b\n2,\n", {"basket": (), "item_separator": "|"}, [["a", "b"], []]),
        ("id,item\n1,a\n1,b\n2,a\n2,-\n", {"max_basket_size": 1, "ignore_items": "-"}, [["a"]]),
        ("id,item\n", {}, []),
        ("", {}, []),
    ],
)
def test_one_item_a_row(read, text, options, baskets):
    assert read("a.csv", text, **{"basket": "id", "items": "item"} | options).to_lists() == baskets


@pytest.mark.parametrize(
    ("text", "options", "baskets"),
    [
        ("a,b\nc,\n", {"layout": "baskets"}, [["a", "b"], ["c"]]),
        ("p,q\n" * 500 + "r\n", {}, [["p", "q"]] * 500 + [["r"]]),
        ("x|a,x|b\nx|c\n", {}, [["x|a", "x|b"], ["x|c"]]),
        ("Item 1,Item 2\na\nb,c\n", {"skip_lines": 1}, [["a"], ["b", "c"]]),
        ("a,b\n3,no\n0,Yes\n0,\n", {"layout": "onehot"}, [["a"], ["b"], []]),
        ("id,a,b\n5,1,0\n6,0,1\n", {"basket": "id"}, [["a"], ["b"]]),
        ("Report\na,b\n1,0\n0,1\n1,1\n0,0\n", {}, [["a"], ["b"], ["a", "b"], []]),
        ("a,b\nx,\ny,1\n", {"layout": "table"}, [["a=x"], ["a=y", "b=1"]]),
        ("a,b\nx,z\n", {"fields": "b"}, [["b=z"]]),
        ("a,b\n1E0,NA\n", {}, [["a"]]),
        ("a,b\n1,0\n", {"where": "b == `1`"}, []),
        ("x,z\n", {"layout": "table", "no_header": True}, [["1=x", "2=z"]]),
    ],
)
def test_other_csv_layouts(read, text, options, baskets):
    assert read("a.csv", text, **options).to_lists() == baskets


STOCK = "id,Unit Price,paid,note\n007,2.5,true,x\nC8,10,FALSE,\n9,-1,true,y\n10,,false,x\n"


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ('"Unit Price" > `2`', "007 C8"),
        ("id == '007'", "007"),
        ("!starts_with(id, 'C') && paid", "007 9"),
        ("paid == `false` || note == 'y'", "C8 9 10"),
        ("note", "007 9 10"),
        ("note == `null`", "C8"),
        ("!contains(note, 'x')", "C8 9"),
        ("contains(['007', '9'], id)", "007 9"),
        ('contains(`[10, -1]`, "Unit Price")', "C8 9"),
        ("!starts_with(id, 'C') && id > `8`", "9 10"),
        ("id == 'none' && note == 'x'", ""),
    ],
)
def test_where(read, where, kept):
    found = read("a.csv", STOCK, basket="id", items="id", where=where).to_lists()
    assert found == [[each] for each in kept.split()]


def test_where_with_a_decimal_comma(read):
    options = {"fields": "n", "where": "n > `2`", "decimal": "comma"}
    assert read("a.csv", "n;m\n1,5;a\n1.200,5;b\n", **options).to_lists() == [["n=1.200,5"]]


def test_events_have_their_key_as_a_field_and_keep_their_order(read):
    events = [{"key": 7, "items": ["a"], "time": 2}, {"items": ["b"], "time": 1}]
    expected = [("7", "1970-01-01T00:00:02Z", ["a"]), ("", "1970-01-01T00:00:01Z", ["b"])]
    for text in (
        "\n".join(map(json.dumps, events)),
        json.dumps(events),
        json.dumps(events, indent=1),
    ):
        assert rows(read("a.json", text)) == expected


ID_ITEM = {"basket": "id", "items": "item"}
TIMED = {**ID_ITEM, "time": "t", "span": HOUR}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", LONG, {}, r"'Order', 'Store'.*\n.*--basket COL --items COL"),
        ("a.csv", LONG + "4,north\n", {}, "cannot tell the layout"),
        ("a.csv", "Sales\n" + LONG, {}, "cannot tell the layout"),
        ("a.csv", "milk,bread\n", {}, "cannot tell the layout"),
        ("a.csv", "a,b,c\n1,0,2\n", {}, "'c' is not 0/1"),
        ("a.csv", LONG, {"basket": "Order", "items": "Item"}, "no column 'Item' among 'Order'"),
        ("a.csv", LONG, {"items": "Product"}, "needs --basket"),
        ("a.csv", LONG, {**BY_ORDER, "where": 'Store == "north"'}, "single quotes"),
        ("a.csv", "id,item\n\n1,a\n1,b,c\n", ID_ITEM, "line 4 has 3 cells"),
        ("a.csv", 'id,item\n1,"a\n2,b\n', ID_ITEM, "line 2: a quote"),
        ("a.csv", 'id,item\n1,"a\nb"\n\n,c\n', ID_ITEM, "line 5: id is empty"),
        ("a.csv", "id,item,item\n1,a,b\n", ID_ITEM, "2 columns are named"),
        ("a.csv", "1,0,1\n0,1,1\n", {}, "--no-header"),
        ("a.csv", "a,b\n1,0\n1,maybe\n", {"layout": "onehot"}, "line 3: 'maybe'"),
        ("a.csv", 'n,m\n"1,200",a\n', {"fields": "m", "where": "n > `2`"}, "line 2.*--decimal"),
        ("a.csv", "id,item,t\n1,a,01/02/2024\n", TIMED, "'%d/%m/%Y' or '%m/%d/%Y'"),
        ("a.csv", "id,item,t\n1,a,45352.5\n", TIMED, "--time-format excel"),
        ("a.csv", "id,item,t\n1,a,2024-01-01\n2,b,soon\n", TIMED, "line 3: the time 'soon'"),
        ("a.csv", "id,item,t\n1,a,2024-01-01\n2,b,\n", TIMED, "line 3: a time window needs"),
        ("a.csv", "id,item,t\n1,a,2999-01-01\n", TIMED, "line 2.*--max-future"),
        ("a.csv", "id,item\n1,a\n", {**ID_ITEM, "span": HOUR}, "needs --time"),
        ("a.csv", "a\n\nb,c\n", {"max_items": 1}, "line 3.*--max-items"),
        ("a.dat", "a\n\nb c\n", {"max_items": 1}, "line 3.*--max-items"),
        ("a.dat", "a\n", {"key": "store"}, "--key does not apply"),
        ("a.dat", "a\n", {"span": HOUR}, "needs times"),
        ("a.jsonl", '["a"]\n\n{"a"}\n', {}, r"a\.jsonl: line 3: not valid JSON"),
        ("a.jsonl", b'["a"]\n["\xe9"]\n', {}, "line 2.*UTF-8"),
        ("a.dat.gz", gzip.compress(b"a b\n" * 99)[:-9], {}, "data is damaged"),
        ("a.parquet", b"PAR1 and no more", {}, "Parquet"),
        ("a.xlsx", b"PK\x03\x04...", {}, "workbook is damaged"),
        ("a.log", "a b\n", {}, "--layout"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(read, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read(name, content, **options)


def test_a_missing_file_and_an_empty_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=path.name):
            read_all(str(path), FileSettings())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_size_of_blocks_never_shows(read, monkeypatch, end):
    rng = random.Random(1)
    baskets = [rng.sample(["é", "a", "牛乳", "long" * 9], rng.randint(1, 4)) for _ in range(60)]
    lines = end.join("\N{NO-BREAK SPACE}".join(basket) for basket in baskets)
    events = end.join(json.dumps(basket, ensure_ascii=False) for basket in baskets)
    for size in (5, 7, 64):
        monkeypatch.setattr(source, "BLOCK", size)
        assert read("a.dat", lines).to_lists() == read("a.jsonl", events).to_lists() == baskets
        with pytest.raises(InputError, match="line 61:"):
            read("a.jsonl", events + end + "oops")


def test_standard_input_is_passed_on_as_it_arrives(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        chunks = read_file("-", FileSettings())
        pipe.write(b'["a"]\n["b')
        assert next(chunks).to_lists() == [["a"]]
        pipe.write(b'"]\noops\n')
        assert next(chunks).to_lists() == [["b"]]
        with pytest.raises(InputError, match="standard input: line 3"):
            next(chunks)
