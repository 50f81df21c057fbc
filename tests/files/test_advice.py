"""Whatever is unclear draws a message, and the options that it names give the right baskets."""

import json
import shlex
import time

import pytest

from stream_miner.errors import InputError
from tests.support import run

RIGHT = [["tea", "milk"], ["jam"]]
BY_ID = "--basket id --items item"
PRICED = "id;item;n\n1;tea;{}\n1;milk;3\n1;bag;1\n2;jam;3\n"
DEAR = BY_ID + " --where 'n > `2`'"


def keywords(flags):
    words, options = shlex.split(flags), {}
    for word, after in zip(words, [*words[1:], "--"], strict=False):
        if word.startswith("--"):
            options[word[2:].replace("-", "_")] = True if after.startswith("--") else after
    return options


@pytest.mark.parametrize(
    ("name", "text", "given", "advice"),
    [
        ("a.csv", "id,item\n1,tea\n,milk\n2,jam\n", BY_ID, "--fill-down 'id'"),
        ("a.csv", "id,item\n1,tea\n1,milk\n,x\n2,jam\n", BY_ID, """--where '"id" != `null`'"""),
        ("a.csv", "n,x\n5,\"['tea', 'milk']\"\n6,['jam']\n", "", "--items 'x'"),
        (
            "a.csv",
            ",x\n0,\"[{'sku': 'tea'}, {'sku': 'milk'}]\"\n1,[{'sku': 'jam'}]\n",
            "",
            "--items 'x[].sku'",
        ),
        (
            "a.csv",
            "Nr,tea,milk,jam\n7,1,0,0\n7,0,1,0\n8,0,0,1\n",
            "--layout onehot",
            "--basket 'Nr'",
        ),
        (
            "a.csv",
            "x,tea,milk,jam\n501,1,2,0\n777,0,0,1\n",
            "--layout onehot",
            "--ignore-items 'x'",
        ),
        ("a.csv", "x,tea,milk,jam\nn,1,2,0\nus,0,0,1\n", "--layout onehot", "--ignore-items 'x'"),
        (
            "a.csv",
            "id,item\nno,name\n1,tea\n1,milk\n2,jam\n",
            BY_ID,
            """--where '"id" != `"no"`'""",
        ),
        ("a.csv", "1,tea,milk\n2,jam\n", "", "--basket 1"),
        ("a.dat", "T1 tea milk\nT2 jam\n", "", "--basket 1"),
        ("a.csv", "7,tea\n8,jam\n7,milk\n", "--basket 1", "--layout baskets"),
        ("a.csv", "Bon,tea,milk,jam\n11,1,1,0\n17,0,0,1\n", "--layout onehot", "--basket 'Bon'"),
        ("a.csv", "Sales report\ntea,milk\njam\n", "", "--skip-lines 1"),
        ("a.csv", "Einkauf\ntea,milk\njam\n", "", "--skip-lines 1"),
        ("a.csv", "tea,milk\njam\nTotal,,\n", "", "--comment 'Total'"),
        ("a.dat", "tea milk\njam\nTotal: 2 baskets\n", "", "--comment 'Total:'"),
        ("a.dat", "tea milk\nTotal 2\njam\nTotal 1\n", "", "--comment 'Total'"),
        ("a.dat", "#note\ntea milk\njam\n", "", "--comment '#'"),
        ("a.dat", "@ITEM=1=tea\ntea milk\njam\n", "", "--comment @"),
        ("a.csv", "tea milk\njam\n", "--layout baskets", "--item-separator ' '"),
        (
            "a.csv",
            "tea,milk,NA\njam,NA\n".encode("utf-16-le"),
            "--ignore-items NA",
            "--encoding utf-16-le",
        ),
        ("a.csv", PRICED.format("2,5"), DEAR, "only with --decimal comma"),
        ("a.csv", PRICED.format("$1,200.50"), DEAR, "only with --decimal point"),
    ],
)
def test_the_advice_works(read, caplog, name, text, given, advice):
    try:
        read(name, text, **keywords(given))
        message = caplog.text
    except InputError as error:
        message = str(error)
    assert advice in message
    assert read(name, text, **keywords(f"{given} {advice}")).to_lists() == RIGHT


@pytest.mark.parametrize(
    ("text", "advice", "first"),
    [
        ("# 2\ntea 2\n", "--comment none", ["#", "2"]),
        ("order\ntea jam\n", "--no-header", ["order"]),
        ("a,b c\nd,e\n", "--layout lines", ["a,b", "c"]),
        ("a b,c\nd e\nf g\n", "--layout baskets", ["a b", "c"]),
    ],
)
def test_each_choice_can_be_undone(read, caplog, text, advice, first):
    assert read("a.txt", text).to_lists()[0] != first
    assert advice in caplog.text
    assert read("a.txt", text, **keywords(advice)).to_lists()[0] == first


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        (PRICED.format("12%"), DEAR, "is not a number: compare"),
        (PRICED.format("2.5"), DEAR + " --decimal comma", "only with --decimal point"),
        ("id,item\n1,\"['a', 'b']\"\n2,\"['a']\"\n3,\"['a', 'b\"\n", BY_ID, "line 4.*cut short"),
        ("id,item\n1,['a' ... 'z']\n", BY_ID, "cut short"),
        ("0,\"['a', 'b']\"\n1,['a']\n", "", "--no-header"),
        ("1,0\n0,1\n1,1\n", "", "--no-header"),
    ],
)
def test_a_refusal_names_its_cause(read, text, given, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", text, **keywords(given))


@pytest.mark.parametrize(
    ("name", "text", "given", "idle"),
    [
        ("a.dat", "a b\n", "", "--sheet x --member x --decimal comma --time-format excel"),
        ("a.dat", "a b\n", "--layout lines", "--delimiter ; --fill-down x"),
        ("a.jsonl", '["a"]\n', "", "--delimiter ; --no-header --decimal comma --fill-down x"),
        ("a.csv", "a,b\n1,0\n", "", "--decimal comma --time-format excel --item-separator ;"),
        ("a.csv", "id,item\n1,a\n", BY_ID, "--layout table"),
    ],
)
def test_no_option_is_ignored_in_silence(read, caplog, name, text, given, idle):
    read(name, text, **keywords(f"{given} {idle}"))
    for flag in (word for word in idle.split() if word.startswith("--")):
        assert f"{flag} has no effect" in caplog.text


@pytest.mark.parametrize("command", ["mine", "rules", "replay", "produce"])
def test_every_command_takes_several_files_and_warns_as_check_does(tmp_path, request, command):
    (tmp_path / "a.csv").write_text("items\ncafé,tea,NA\ntea\n", "utf-8")
    (tmp_path / "b.jsonl").write_text('["cafe\\u0301", "tea"]\n')
    files, more = sorted(tmp_path.iterdir()), []
    if command == "produce":
        kafka = request.getfixturevalue("kafka")
        more = ["--brokers", kafka.address, "--topic", kafka.name()]
    result = run(command, *files, *more)
    assert result.returncode == 0, result.stderr
    warnings = ["the header 'items'", "--ignore-items 'NA'", r"'caf\xe9', 'cafe\u0301'"]
    if command == "mine":
        report = json.loads(run("check", *files).stdout)
        assert (report["transactions"], len(report["warnings"])) == (3, 3)
        warnings += report["warnings"]
    assert [each for each in warnings if each not in result.stderr] == []


def test_a_word_above_a_few_baskets_of_numbers(read, caplog):
    read("a.dat", "waren\n1 2\n3\n")
    assert "--skip-lines 1" in caplog.text


def test_a_matrix_without_a_header(read, caplog):
    read("a.txt", "1 0 1\n0 1 0\n")
    assert (advice := "--layout onehot --no-header") in caplog.text
    assert read("a.txt", "1 0 1\n0 1 0\n", **keywords(advice)).to_lists() == [["1", "3"], ["2"]]


def test_events_that_are_refused_come_with_their_cure():
    lines = "".join(json.dumps({"order": n // 3, "sku": n % 7}) + "\n" for n in range(99))
    result = run("mine", "-", stdin=lines)
    assert result.returncode == 2
    assert "--basket order --items sku" in result.stderr


def test_a_warning_is_given_once_even_for_a_few_events():
    event = json.dumps({"lines": [], "time": time.time() + 59 * 60})
    for command, stream in (("replay", "stderr"), ("check", "stdout")):
        result = run(command, "-", "--items", "lines", "--window", "1m", stdin=event)
        told = getattr(result, stream)
        assert (told.count("Every basket is empty"), told.count("too far ahead")) == (1, 1)


def test_check_warns_of_a_where_that_keeps_no_row(tmp_path):
    (tmp_path / "a.csv").write_text("id,item\n1,tea\n")
    result = run("check", tmp_path / "a.csv", *BY_ID.split(), "--where", "item == 'Tea'")
    assert result.returncode == 2
    assert "--where is true for no row" in json.loads(result.stdout)["warnings"][-1]
