"""`stream-miner replay`, and the settings' three spellings."""

import json
import signal
import subprocess
import time

import psutil
import pytest

from tests import naive
from tests.support import PROGRAM, data_file, read_dat, run


def tables_of(result):
    assert result.returncode == 0, result.stderr
    tables = {}
    for message in map(json.loads, result.stdout.splitlines()):
        naive.fold(tables.setdefault(message["key"], {}), message)
    return tables


def seqs_of(result):
    return [json.loads(line)["seq"] for line in result.stdout.splitlines()]


@pytest.fixture
def baskets(tmp_path):
    path = tmp_path / "baskets.dat"
    path.write_text("b c\na b\n\na c d\na c d\na b d\n")
    return path


def test_the_papers_example(baskets):
    result = run("replay", baskets, "--window", 4, "--min-count", 2, "--slide", 4)
    assert tables_of(result) == {"": naive.table_of("a:4 ab:2 ad:3 acd:2")}
    assert seqs_of(result) == [4, 5]


def test_retail_ends_with_the_brute_force_table():
    result = run("replay", data_file("fimi/retail.dat"))
    assert tables_of(result) == {"": naive.closed(read_dat("retail")[-10_000:], 100)}
    assert seqs_of(result)[-2:] == [88_100, 88_162]


def test_keys_times_and_late_events_from_stdin():
    events = [("x", "12:00", "ab"), ("y", "09:00", "c"), ("x", "12:20", "a"), ("x", "12:01", "z")]
    lines = [{"key": k, "time": f"2024-03-01T{t}:00Z", "items": list(i)} for k, t, i in events]
    stdin = "\n".join(map(json.dumps, lines))
    result = run("replay", "-", "--window", "15m", "--min-count", 1, stdin=stdin)
    assert tables_of(result) == {"x": {("a",): 1}, "y": {("c",): 1}}
    assert "1 of 4 baskets came too late for their window: 1 for the key 'x'" in result.stderr


def test_a_live_pipe_is_answered_before_it_ends():
    command = [*PROGRAM, "replay", "-", "--slide", "1", "--min-count", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'["a"]\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["added"] == [{"items": ["a"], "count": 1}]


def test_the_keys_with_the_most_late_events_are_named():
    events = [(key, "12:00") for key in "abcd"] + [(key, "09:00") for key in "dddddcccbba"]
    lines = [{"key": key, "time": f"2024-03-01T{at}:00Z", "items": ["x"]} for key, at in events]
    result = run("replay", "-", "--window", "15m", stdin="\n".join(map(json.dumps, lines)))
    worst = "5 for the key 'd', 3 for the key 'c', 2 for the key 'b', and 1 for other keys"
    assert f"11 of 15 baskets came too late for their window: {worst}" in result.stderr


def test_ctrl_c_ends_a_step_that_would_take_days():
    limits = ["--max-itemsets", "100000000", "--max-table-size", "100000", "--min-count", "1"]
    command = [*PROGRAM, "replay", "-", "--slide", "40", "--containing", "a", *limits]
    hard = [[item for item in range(40) if item != lacking] for lacking in range(40)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdin.write(b'["a"]\n' * 40)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["seq"] == 40
            used = psutil.Process(process.pid).cpu_times
            before = used().user
            process.stdin.write("".join(f"{basket}\n" for basket in hard).encode())
            process.stdin.flush()
            while used().user < before + 0.5 and process.poll() is None:
                time.sleep(0.05)
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 1  # as click exits on Ctrl-C
        finally:
            process.kill()


def test_nothing_frequent_is_a_hint_and_no_error(baskets):
    result = run("replay", baskets)
    assert (result.returncode, result.stdout) == (0, "")
    assert "--min-count" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--min-support", "2"], "--min-count"),
        (["--window", "soon"], "--window"),
        (["--window", "0"], "--window"),
        (["--window", "15m"], "needs times"),
        (["--config", "missing.toml"], "missing.toml"),
    ],
)
def test_bad_use_exits_2_with_the_cause(baskets, arguments, cause):
    result = run("replay", baskets, *arguments)
    assert result.returncode == 2
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_a_flag_wins_over_a_variable_which_wins_over_the_file(baskets, tmp_path):
    config = tmp_path / "miner.toml"
    config.write_text(
        'min-count = 1\nslide = 2\nignore_items = ["z", 7]\nbrokers = "unused:9092"\n'
    )
    command, variable = ["replay", baskets, "--config", config], {"STREAM_MINER_SLIDE": "3"}
    assert seqs_of(run(*command)) == [2, 4, 5]
    assert seqs_of(run(*command, env=variable)) == [3, 5]
    assert seqs_of(run(*command, "--slide", 4, env=variable)) == [4, 5]
    config.write_text("slied = 2\n")
    assert "no setting 'slied'" in run(*command).stderr


def test_one_fast_clock_loses_no_event(tmp_path):
    now, path = time.time(), tmp_path / "events.jsonl"
    times = [now + 59 * 60 if number == 5 else now - 100 + number for number in range(30)]
    path.write_text("".join(json.dumps({"items": ["a"], "time": each}) + "\n" for each in times))
    result = run("replay", path, "--window", "15m")
    assert tables_of(result) == {"": {("a",): 30}}
    assert json.loads(result.stdout.splitlines()[0])["filters"] == {}


def test_order_lines_with_repeats_and_a_delete(tmp_path):
    lines = [(1, "a"), (2, "a"), (1, "b"), (1, "b"), (2, "b"), (2, "c"), (3, "c")]
    events = [{"order": order, "sku": sku} for order, sku in lines]
    events.append({"order": 2, "sku": "c", "gone": True})
    path = tmp_path / "lines.jsonl"
    path.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    options = ("--basket", "order", "--id", "[order, sku]", "--delete-when", "gone")
    result = run("replay", path, "--items", "sku", *options, "--min-count", 1, "--slide", 4)
    assert tables_of(result) == {"": naive.table_of("ab:2 c:1")}
    assert seqs_of(result) == [4, 8]


def test_a_tables_rows_are_events_only_with_a_span(tmp_path):
    path = tmp_path / "clicks.csv"
    rows = [("u", "a", "00"), ("u", "b", "05"), ("v", "a", "06"), ("u", "c", "50")]
    path.write_text(
        "user,page,at\n" + "".join(f"{u},{p},2026-01-01T10:{m}:00Z\n" for u, p, m in rows)
    )
    options = ("--basket", "user", "--items", "page", "--time", "at", "--min-count", 1)
    whole, sessions = (run("replay", path, *options, *gap) for gap in ((), ("--basket-gap", "30m")))
    assert (tables_of(whole), seqs_of(whole)) == ({"": naive.table_of("abc:1 a:2")}, [2])
    assert (tables_of(sessions), seqs_of(sessions)) == ({"": naive.table_of("ab:1 a:2 c:1")}, [4])
