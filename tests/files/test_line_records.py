"""A large file of events is scanned, and must read as a small one does."""

import json
import random

import pytest

from stream_miner.errors import InputError
from stream_miner.files import jsonl
from stream_miner.files.line_records import LineRecords
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from tests.reading import rows


def event_lines(count):
    rng = random.Random(0)
    for number in range(count):
        items = rng.sample(["tea", " crème ", 'a "b"', 7, 1.5, None, True], rng.randint(0, 4))
        event = {"key": rng.choice("ab"), "items": items, "time": 1_700_000_000 + number}
        text = json.dumps(event, ensure_ascii=rng.random() < 0.5)
        repeated_name = text.replace("{", '{"items": ["first"], ')
        yield rng.choice([text, text, f" {text} ", repeated_name, json.dumps(items), "", "  "])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("options", [{}, {"key": "none"}, {"where": "key == 'a'", "fields": "key"}])
def test_scanned_lines_give_the_baskets_of_decoded_ones(tmp_path, monkeypatch, line_end, options):
    path, settings = tmp_path / "events.jsonl", FileSettings(**options)
    path.write_bytes(line_end.join(['{"items": ["tea"]}', *event_lines(300)]).encode())
    decoded = rows(read_all(str(path), settings))
    scanned, columns = [], LineRecords.columns
    monkeypatch.setattr(LineRecords, "columns", lambda self: scanned.append(self) or columns(self))
    monkeypatch.setattr(jsonl, "_WORTH_SCANNING", 0)
    assert rows(read_all(str(path), settings)) == decoded
    assert scanned and len(decoded) > 50


def test_a_bad_line_of_a_large_file_is_named_by_its_number(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text('{"items": ["tea"]}\n\n' * 20_000 + '{"items": ["tea"\n{"items": []}\n')
    with pytest.raises(InputError, match="line 40001: not valid JSON"):
        read_all(str(path), FileSettings())
