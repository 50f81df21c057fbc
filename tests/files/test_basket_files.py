"""Files with one basket a line, as other miners and R write them."""

import random
from itertools import product

import pytest

from stream_miner.errors import InputError
from stream_miner.files.csv_rows import Csv

BASKETS = [["tea", "milk"], ["jam"]]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "1,tea,milk\n2,jam\n", {"basket": "1"}),
        ("a.csv", "1,tea\n2,jam\n1,milk\n", {"basket": "1", "layout": "baskets"}),
        ("a.csv", ",itemList\n1,tea,milk\n2,jam\n", {"basket": "1"}),
        ("a.csv", ",itemList\n1,tea,milk\n2,jam\n", {}),
        ("a.csv", '"","itemList"\n"1","tea,milk"\n"2","jam"\n', {"layout": "baskets"}),
        ("a.csv", ",0,1\n0,tea,milk\n1,jam,\n", {"layout": "baskets"}),
        ("a.csv", "0,1\ntea,milk\njam,\n", {"layout": "baskets"}),
        ("a.csv", "TID,items\nT1,tea,milk\nT2,jam\n", {"basket": "TID"}),
        ("a.csv", "Bon;Waren\n1;tea;milk\n2;jam\n", {"basket": "1"}),
        ("a.csv", "Sales report\n1,tea,milk\n2,jam\n", {"basket": "1"}),
        ("a.csv", "7,tea,milk\n9,jam,\n", {"basket": "1"}),
        ("a.csv", ',itemList\n1,"tea,milk"\n2,jam\n', {"basket": "1"}),
        ("a.csv", "Item(s),Item 1,Item 2\n2,tea,milk\n1,jam,\n", {"layout": "baskets"}),
        ("a.txt", '[["tea", "milk"], ["jam"]]', {}),
        ("a.dat", "1 tea milk\n2 jam\n", {"basket": "1"}),
        ("a.dat", "1\ttea milk\n2\tjam\n", {"basket": "1", "layout": "lines"}),
        ("a.csv", '"tea,milk"\n"jam"\n', {}),
        ("a.csv", '"tea;milk"\n"jam"\n', {"layout": "baskets"}),
        ("a.csv", "tea/milk\njam\n", {"layout": "baskets", "item_separator": "/"}),
        ("a.txt", '"tea" "milk"\n"jam"\n', {}),
        ("a.txt", "['tea', 'milk']\n['jam']\n", {}),
        ("a.txt", "{tea,milk}\n{jam}\n", {}),
        ("a.txt", '{"items": ["tea", "milk"]}\n{"items": ["jam"]}\n', {}),
        ("a.dat", '# a note\ntea milk\n% 12" more\njam\n', {}),
        ("a.csv", "# a, note\ntea,milk\n#\njam\n", {}),
        ("a.dat", "//a\ntea milk\njam\n", {"comment": "//"}),
        ("a.csv", "items\ntea,milk\njam\n", {}),
        ("a.csv", "V1,V2\ntea,milk\nV1,V2\njam,\n", {"layout": "baskets"}),
        ("a.csv", "March\nitems\ntea,milk\nMarch\nitems\njam\n", {"skip_lines": 2}),
        ("a.txt", "Products\r\ntea milk\r\nProducts\r\njam\r\n", {}),
        ("a.csv", "tea,milk\njam\nTotal,3\n,,\n", {}),
        ("a.csv", '"tea";"milk"\r\n"jam"\r\n"Grand Total";;"€3,50"', {}),
        ("a.csv", "1,tea,milk\n2,jam\nTOTAL,3\n", {"basket": "1"}),
        ("a.dat", "tea milk\njam\n\nTotal: 2\n", {}),
        ("a.txt", "My, own; title\n\ntea milk\njam\n", {"skip_lines": 1}),
        ("a.jsonl", 'A title\n["tea", "milk"]\n["jam"]\n', {"skip_lines": 1}),
    ],
)
def test_the_same_baskets(read, name, text, options):
    assert read(name, text, **options).to_lists() == BASKETS


def test_a_dat_file_is_always_split_on_spaces(read, caplog):
    assert read("a.dat", "tea,milk\njam\n").to_lists() == [["tea,milk"], ["jam"]]
    assert "--layout baskets" in caplog.text
    assert read("a.dat", "tea,milk\njam\n", layout="baskets").to_lists() == BASKETS


def test_plain_text_gives_the_rows_that_any_text_would():
    rng = random.Random(1)
    for _ in range(300):
        text = "".join(
            rng.choices(["a", "é", ",", "\n", " ", "\t", "\xa0", "\u2028x", "\n# "], k=9)
        )
        file = Csv(text.encode(), ",", first_line=3)
        assert list(file.all_rows()) == list(file.rows()), text


def test_only_the_last_line_is_a_total_wherever_a_block_ends(read, monkeypatch, caplog):
    for size in range(8, 30):
        monkeypatch.setattr("stream_miner.files.source.BLOCK", size)
        found = read("a.dat", "tea jam\nsum 1\ntea\nTotal 3\n\n").to_lists()
        assert found == [["tea", "jam"], ["sum", "1"], ["tea"]]
    assert "leaving out the last line" in caplog.text
    assert read("a.dat", "tea\nTotal 3\n", comment="none").to_lists() == [["tea"], ["Total", "3"]]


def test_numbers_after_their_id_or_a_comment(read):
    expected = [["2", "3"], ["1", "3", "4"], ["4"]]
    assert read("a.csv", "1,2,3\n2,1,3,4\n3,4\n", basket="1").to_lists() == expected
    assert read("a.dat", "#note\n2 3\n1\t3 4\n4\n").to_lists() == expected


@pytest.mark.parametrize(
    ("name", "text", "baskets"),
    [
        ("a.dat", "#tea #jam\n#jam\n", [["#tea", "#jam"], ["#jam"]]),
        ("a.dat", "item1 item2\nitem3\n", [["item1", "item2"], ["item3"]]),
        ("a.csv", "basket\ntea,basket\n", [["basket"], ["tea", "basket"]]),
        ("a.dat", "0 1 2\n3 4\n1\n", [["0", "1", "2"], ["3", "4"], ["1"]]),
        ("a.csv", "tea,Total\nTotal,7\nTotal\n", [["tea", "Total"], ["Total", "7"], ["Total"]]),
        ("a.csv", "tea\nsumac,7\n", [["tea"], ["sumac", "7"]]),
        ("a.txt", "tea,jam\n", [["tea", "jam"]]),
    ],
)
def test_items_that_look_like_something_else(read, caplog, name, text, baskets):
    assert read(name, text).to_lists() == baskets
    assert not caplog.text


SHOPPING = [["green tea", "crème"], ["jam"], ["jam", "green tea", "crème"], ["crème", "jam"]]
LAYOUTS = {
    "baskets": (SHOPPING, {}),
    "baskets after ids": ([[str(n), *each] for n, each in enumerate(SHOPPING)], {"basket": "1"}),
    "items": (
        [["Order", "Item"], *([str(n), item] for n, each in enumerate(SHOPPING) for item in each)],
        {"basket": "Order", "items": "Item"},
    ),
    "onehot": (
        [SHOPPING[2], *([str(int(item in each)) for item in SHOPPING[2]] for each in SHOPPING)],
        {},
    ),
}


@pytest.mark.parametrize(("table", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_no_way_of_saving_is_misread_in_silence(read, caplog, table, options):
    ways = product(("a.csv", "a.txt"), (",", ", ", ";", "\t", "|"), ("\n", "\r\n", "\r"))
    for (name, sign, end), encoding in product(ways, ("utf-8-sig", "utf-16", "cp1252")):
        text = end.join(map(sign.join, table))
        for title in ("", f"Sales report{end}"):
            caplog.clear()
            found = read(name, (title + text).encode(encoding), **options).to_lists()
            if title and "--skip-lines 1" in caplog.text:
                found = read(name, (title + text).encode(encoding), skip_lines=1).to_lists()
            assert list(map(set, found)) == list(map(set, SHOPPING)), (name, title + text, encoding)


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("a.arff", "% a note\n@RELATION shop\n@attribute tea {t}\n@data\nt\n", "ARFF"),
        ("a.txt", "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n1 2\n", "SPMF"),
        ("a.txt", "1 2:9:4 5\n3:1:1\n", "SPMF's format with utilities"),
        ("a.txt", "1 2 -1 3 -1 -2\n", "SPMF's format of sequences"),
        ("a.xls", "<html>\n<table>\n", "HTML"),
    ],
)
def test_other_formats_are_refused_by_name(read, name, text, named):
    for options in ({}, {"layout": "lines"}, {"layout": "baskets"}):
        with pytest.raises(InputError, match=named):
            read(name, text, **options)
