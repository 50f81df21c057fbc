"""Tables as shops, reports and data frames export them."""

import random
from datetime import datetime, timedelta

import pytest

from stream_miner.errors import InputError
from tests.reading import rows

BY_NAME = {"basket": "Name", "items": "Item"}
PAID = {**BY_NAME, "where": "Status == 'paid'"}
TEA_MILK_JAM = [["tea", "milk"], ["jam"]]


@pytest.mark.parametrize(
    "body",
    [
        "#1,paid,tea\n#1,,milk\n#2,refunded,egg\n#2,,ham\n#3,paid,jam\n",
        '#1,paid,tea\n#1,"",milk\n#2,,egg\n#2, ,ham\n#3,paid,jam\n',
        "#1,paid,tea\n#1,NA,milk\n#2,NA,egg\n#3,paid,jam\n",
        "#1,,tea\n#2,void,egg\n#3,paid,jam\n#1,paid,milk\n",
        "#1,paid,tea\n#1,,milk\n#3,paid,jam\n#1,paid,tea\n#1,,milk\n",
        "# 1,paid,tea\n# 1,,milk\n# 3,paid,jam\n",
    ],
    ids=["Shopify", "no status", "through R", "sorted", "exported twice", "like comments"],
)
def test_an_orders_cell_holds_for_its_rows(read, body):
    assert read("a.csv", "Name,Status,Item\n" + body, **PAID).to_lists() == TEA_MILK_JAM


def test_a_test_for_an_empty_cell_drops_the_whole_order(read, caplog):
    text = "Name,Cancelled,Item\n1,,tea\n1,,milk\n2,today,egg\n2,,ham\n3,,jam\n"
    options = {**BY_NAME, "where": "Cancelled == `null`"}
    assert read("a.csv", text, **options).to_lists() == TEA_MILK_JAM
    assert "--fill-down none" in caplog.text
    assert ["ham"] in read("a.csv", text, **options, fill_down="none").to_lists()


def test_a_lines_own_cell_does_not_spread(read):
    text = (
        "Name,Returned,Item\n1,,tea\n1,yes,egg\n1,,milk\n2,yes,ham\n2,,jam\n3,yes,egg\n3,yes,ham\n"
    )
    assert read("a.csv", text, **BY_NAME, where="!Returned").to_lists() == TEA_MILK_JAM


def test_the_key_and_time_outlive_the_first_row(read):
    text = (
        "Name,Shop,At,Item\n1,n,2024-03-01,bag\n1,,,tea\n2,n,2024-03-02,egg\n"
        "1,s,2024-03-03,bag\n1,,,jam\n"
    )
    found = read("a.csv", text, **BY_NAME, key="Shop", time="At", where="Item != 'bag'")
    assert [(key, time[:10], items) for key, time, items in rows(found)] == [
        ("n", "2024-03-01", ["tea"]),
        ("n", "2024-03-02", ["egg"]),
        ("s", "2024-03-03", ["jam"]),
    ]


LISTS = {
    "pandas": ("['tea', 'milk']", "['jam']"),
    "JSON": ('["tea","milk",null]', '["j\\u0061m"]'),
    "NumPy": ("['tea'\n 'milk' nan]", "['jam']"),
    "NumPy's scalars": ("[np.str_('tea'), np.str_('milk')]", "[np.str_('jam')]"),
    "tuples": ("('tea', 'milk')", "('jam',)"),
    "sets": ("frozenset({'tea', 'milk'})", "{'jam'}"),
    "R": ('c("tea", "milk")', "jam"),
    "PostgreSQL": ('{tea,"milk",NULL}', "{jam}"),
    "Spark": ("[tea, milk]", "[jam]"),
    "Scala": ("WrappedArray(tea, milk)", "WrappedArray(jam)"),
}


@pytest.mark.parametrize("cells", LISTS.values(), ids=LISTS)
def test_a_list_in_a_cell(read, cells):
    first, second = ('"' + cell.replace('"', '""') + '"' for cell in cells)
    body = f"0,{first}\n1,{second}\n"
    for text, options in (
        (",items\n" + body, {}),
        (",items\n" + body, {"layout": "baskets"}),
        (f"items,\n{first},0\n{second},1\n", {}),
        ("n,items\n" + body, {"items": "items"}),
        ("n,items\n" + body, {"items": "items", "item_separator": ","}),
        ("n,items\n" + body, {"items": "items", "basket": "n"}),
        (body, {"layout": "baskets", "basket": "1"}),
        (f"items\n{first}\n{second}\n", {}),
        (f"{first}\n{second}\n", {}),
    ):
        assert read("a.csv", text, **options).to_lists() == TEA_MILK_JAM, (text, options)


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("""["Ben's", 'a, b', '12" pizza']""", ["Ben's", "a, b", '12" pizza']),
        ("[green tea, Ben's]", ["green tea", "Ben's"]),
        ("[ 1 20  3]", ["1", "20", "3"]),
        ("[1.0, 2.5]", ["1", "2.5"]),
        ("{3F25-04E0}", ["{3F25-04E0}"]),
        ("[7]", ["7"]),
        ("(blank)", ["(blank)"]),
    ],
)
def test_what_a_list_holds(read, cell, items):
    text = 'Name,Item\n1,"' + cell.replace('"', '""') + '"\n'
    assert read("a.csv", text, **BY_NAME).to_lists() == [items]


@pytest.mark.parametrize("ids", [(5001, 5007, 5003), (0, 1, 2), ("A1", "A2", "C3")])
@pytest.mark.parametrize("options", [{}, {"layout": "onehot"}])
def test_an_id_beside_one_hot_columns(read, ids, options):
    text = "InvoiceNo,jam,tea\n{},0,1\n{},1,1\n{},0,0\n".format(*ids)
    assert read("a.csv", text, **options).to_lists() == [["tea"], ["jam", "tea"], []]


def test_a_quantity_on_every_row_is_an_item(read):
    text = "jam,tea\n2,0\n1,3\n2,0\n"
    assert read("a.csv", text, layout="onehot").to_lists() == [["jam"], ["jam", "tea"], ["jam"]]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Item,Weight,Price\nid,text,kg,EUR\n1,tea,1,2\n1,milk,1,2\n2,jam,1,2\n",
        "Name,Item,Weight\n,,(kg)\n1,tea,1\n1,milk,1\n2,jam,1\n",
        "Name|Item\n----|----\n1|tea\n1|milk\n2|jam\n",
        "Name,Item,Price\n-,,$\n1,tea,1\n1,milk,1\n2,jam,1\n",
        "```csv\nName,Item\n1,tea\n1,milk\n2,jam\n```\n",
        "Name,Item,n\n1,tea,1\n1,milk,1\nSubtotal,,2\n2,jam,1\n2 Total,,1\n",
        "Name,Item,n\nName,Item,n\n1,tea,1\n1,milk,1\n2,jam,1\n",
        "Name,Item,kg\n,,(kg)\n1,tea,1\n1,milk,1\nName,Item,kg\n2,jam,1\n",
        "# Name,Item\n1,tea\n1,milk\n2,jam\n",
        "Sales\nName,Item\n1,tea\n1,milk\nSales\nName,Item\n2,jam\n",
        "Sales in March\nName,Item\n1,tea\n1,milk\nSales in April\nName,Item\n2,jam\n",
        "\ufeffName,Item\n1,tea\n1,milk\n\ufeffName,Item\n2,jam\n",
        "Name,Item\n1,tea\n1,milk\n2,jam\n\n(3 rows affected)\n",
        "# made today, by hand, twice\nName,Item\n1,tea\n# a note\n1,milk\n# a, b, c\n2,jam\n",
        '"Name" "Item"\n"1" 7 "tea"\n"2" 7 "milk"\n"3" 8 "jam"\n',
        "Name Item\n1 tea\n1 milk\n2 jam\n",
    ],
    ids=lambda text: text[:30],
)
def test_rows_that_are_no_data(read, text):
    assert read("a.txt", text, **BY_NAME).to_lists() == TEA_MILK_JAM


@pytest.mark.parametrize(
    ("body", "items"),
    [
        (r'1,"12\" pizza"' "\n" r'1,"a\\b \"c\""' "\n1,d\\e\n", ['12" pizza', 'a\\b "c"', "d\\e"]),
        (r'1,"C:\dir\"' "\n" r'1,"D:\"' "\n", ["C:\\dir\\", "D:\\"]),
        (r'1, "12\" pizza"' "\n", ['12" pizza']),
        (r'1,"a\""b"' "\n", ['a\\"b']),
    ],
    ids=["Spark", "paths", "a space", "CSV"],
)
def test_a_backslash_before_a_quote(read, body, items):
    assert read("a.csv", "Name,Item\n" + body, **BY_NAME).to_lists() == [items]


@pytest.mark.parametrize(
    ("dear", "cheap", "decimal"),
    [
        ("$3.00", "-$4.00", None),
        ("3.00 €", "(£4.00)", None),
        ("USD 3", "1 EUR", None),
        ("$1,200.50", "$1.50", "point"),
        ("1.200,50 €", "1,50 €", "comma"),
    ],
)
def test_where_on_money(read, dear, cheap, decimal):
    text = f"Name;Item;Price\n1;tea;{dear}\n1;bag;{cheap}\n"
    found = read("a.csv", text, **BY_NAME, where="Price > `2`", decimal=decimal)
    assert found.to_lists() == [["tea"]]


@pytest.mark.parametrize("status", ["Paid", "paid.", "\uff50aid"])
def test_where_tells_of_a_cell_that_nearly_matches(read, caplog, status):
    found = read("a.csv", f"Name,Status,Item\n1,paid,tea\n2,{status},jam\n", **PAID)
    assert found.to_lists() == [["tea"]]
    assert f"{status!a} from 'paid'" in caplog.text


def test_a_first_row_with_gaps_is_data(read):
    found = read("a.csv", "a,b,c\nred,?,NA\nred,1,2\nblue,2,3\n", fields="a").to_lists()
    assert found == [["a=red"], ["a=red"], ["a=blue"]]


def test_no_header_and_a_wider_row_far_down(read):
    text = "1,tea\n" * 300 + "1,milk,a note\n2,jam\n"
    assert read("a.csv", text, no_header=True, basket="1", items="2").to_lists() == TEA_MILK_JAM


@pytest.mark.parametrize(
    ("cells", "columns", "time"),
    [
        ("20240301,", "a", "00:00:00"),
        ("20240301.0,", "a", "00:00:00"),
        ("202403011000,", "a", "10:00:00"),
        ("20240301,915", "a,b", "09:15:00"),
        ("20240301,91500", "a,b", "09:15:00"),
    ],
)
def test_dates_as_digits(read, cells, columns, time):
    found = read("a.csv", f"Name,Item,a,b\n1,tea,{cells}\n", **BY_NAME, time=columns)
    assert rows(found) == [("", f"2024-03-01T{time}Z", ["tea"])]


@pytest.mark.parametrize(
    ("cell", "layout"),
    [
        ("01032024", "%d%m%Y"),
        ("3012024", "%m%d%Y"),
        ("240301", "%y%m%d"),
        ("2024030100", "%Y%m%d%H"),
    ],
)
def test_digits_that_could_be_a_date_are_asked_about(read, cell, layout):
    text = f"Name,Item,a\n1,tea,{cell}\n"
    with pytest.raises(InputError, match=f"--time-format.*'{layout}'"):
        read("a.csv", text, **BY_NAME, time="a")
    found = read("a.csv", text, **BY_NAME, time="a", time_format=layout)
    assert rows(found)[0][1] == "2024-03-01T00:00:00Z"


@pytest.mark.parametrize("time_format", ["%d/%m/%Y %H:%M:%S", "%m-%d-%Y, %H:%M", "%d.%m.%Y"])
def test_a_long_column_of_dates_is_read_as_strptime_reads_it(read, time_format):
    def times(texts, **options):
        body = "".join(f'{n},tea,"{text}"\n' for n, text in enumerate(texts))
        found = read("a.csv", "Name,Item,At\n" + body, **BY_NAME, time="At", **options)
        return [datetime.fromisoformat(time[:-1]) for _, time, _ in rows(found)]

    rng = random.Random(1)
    moments = [datetime(1900, 1, 1) + timedelta(seconds=rng.randrange(2**33)) for _ in range(500)]
    for spelling in (time_format, time_format.replace("%", "%-")):  # with leading zeros, and not
        texts = [moment.strftime(spelling) for moment in moments]
        expected = sorted(datetime.strptime(text, time_format) for text in texts)
        assert times(texts) == times(texts, time_format=time_format) == expected
    for field, wrong in (("%Y", "24"), ("%Y", "0000"), ("%d", "30"), ("%S", "60"), ("%H", "24")):
        if field in time_format:
            text = datetime(2024, 2, 1).strftime(time_format.replace(field, wrong))
            with pytest.raises(InputError, match=r"line 502.*does not follow"):
                times([*texts, text], time_format=time_format)
