"""`mine` and `rules` as processes: formats, terminals, pipes and Ctrl-C."""

import csv
import io
import json
import os
import pty
import signal
import subprocess

import pytest

from batch import mine
from stream_miner.cli.output import RowWriter
from stream_miner.columns import itemsets
from stream_miner.settings.output import OutputSettings
from tests.batch import wide
from tests.support import PROGRAM, run


def written(capsysbinary, format, *calls):
    writer = RowWriter(("key", "items", "count"), OutputSettings(format))
    for rows in calls:
        writer.write(rows)
    return capsysbinary.readouterr().out.decode()


def test_a_table_lines_up_and_cannot_drive_the_terminal(capsysbinary):
    rows = [("日本", ["a", "b"], 7), ("\x1b[2J", ["[red]"], 1234567)]
    assert written(capsysbinary, "table", rows[:2], []).splitlines() == [
        "key      items    count",
        "日本     a, b         7",
        "\\x1b[2J  [red]  1234567",
    ]


def test_csv_has_one_header_and_no_formula(capsysbinary):
    text = written(capsysbinary, "csv", [("=1+1", ["=A1", "x,y"], -3)], [("@a\rb", [], None)])
    assert list(csv.reader(io.StringIO(text, newline=""))) == [
        ["key", "items", "count"],
        ["'=1+1", '["=A1","x,y"]', "-3"],
        ["'@a\rb", "[]", ""],
    ]


def test_rules_as_csv():
    done = run("rules", "-", "--format=csv", "--min-confidence=1", stdin='["p","q"]\n["q"]\n[]\n')
    (rule,) = csv.DictReader(io.StringIO(done.stdout))
    assert (rule["antecedent"], rule["lift"], rule["conviction"]) == ('["p"]', "1.5", "")


def test_a_refusal_exits_with_2_and_prints_no_part_of_the_result(tmp_path):
    (tmp_path / "wide.dat").write_text(" ".join(map(str, range(40))))
    done = run("mine", tmp_path / "wide.dat", "--kind=all")
    assert (done.returncode, done.stdout) == (2, "")
    assert "1099511627775 itemsets qualify" in done.stderr


@pytest.mark.parametrize("command", ["mine", "rules"])
def test_wide_baskets_are_refused_by_the_size_of_their_result(command):
    lines = "\n".join(map(json.dumps, wide.each_lacking_one()))
    done = run(command, "-", "--max-result-size=100", stdin=lines)
    assert (done.returncode, done.stdout) == (2, "")
    assert "too many to hold in 100 MB" in done.stderr


def test_long_itemsets_are_printed_in_order_and_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(itemsets, "_BYTES_AT_ONCE", 20_000)
    found = mine(wide.each_lacking_one(8, 300))
    chunks = list(found.json_lines(most_frequent_first=True))
    lines = map(json.loads, b"".join(chunks).splitlines())
    expected = sorted(found, key=lambda each: (-each.count, len(each.items)))
    assert [(tuple(line["items"]), line["count"]) for line in lines] == expected
    assert max(map(len, chunks)) <= 21_000


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    (tmp_path / "wide.dat").write_text(" ".join(map(str, range(17))))
    command = [*PROGRAM, "mine", tmp_path / "wide.dat", "--kind=all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b'{"items":')
        process.stdout.close()
        assert [line for line in process.stderr if b"compiling" not in line] == []


def test_a_search_without_end_shows_progress_and_stops_on_ctrl_c(tmp_path):
    lines = (" ".join(str(item) for item in range(70) if item != absent) for absent in range(70))
    (tmp_path / "endless.dat").write_text("\n".join(lines))
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*PROGRAM, "mine", tmp_path / "endless.dat", "--count-only"],
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    )
    os.close(terminal)
    try:
        shown = b""
        while shown.count(b"Mining") < 3:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0
        assert b"Traceback" not in os.read(screen, 65536)
    finally:
        process.kill()
        os.close(screen)
