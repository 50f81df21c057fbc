"""Every mapping in docs/recipes.md, run from the page."""

import json
import re
import shlex

import pytest

from stream_miner.decoding.records import Event
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.mapping import MappingSettings
from tests.reading import HOUR, rows
from tests.support import ROOT

PAGE = (ROOT / "docs" / "recipes.md").read_text()
BLOCKS = re.compile(r"```json\n(.*?)```\n```sh\n(.*?)```\n```text\n(.*?)```", re.DOTALL)
RECIPES = {
    section.partition("\n")[0]: match.groups()
    for section in PAGE.split("\n## ")
    if (match := BLOCKS.search(section))
}


def map_recipe(name, record=None, **changes):
    shown, options, _ = RECIPES[name]
    record = record or json.loads(shown)
    words = shlex.split(options)
    flags = dict(zip((word[2:] for word in words[::2]), words[1::2], strict=True))
    key = record["key"].encode() if "key" in record else None
    headers = [(name, text.encode()) for name, text in record.get("headers", {}).items()]
    event = Event(key, json.dumps(record["value"]).encode(), 0, headers)
    return Mapper(MappingSettings(**flags | changes), span=HOUR).map([event])


def test_the_page_has_every_recipe():
    assert len(RECIPES) == PAGE.count("```json\n") == 7


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_what_the_page_says(name):
    found = rows(map_recipe(name).baskets)
    lines = [f'"{key}" {time} {" ".join(items)}' for key, time, items in found]
    assert lines == RECIPES[name][2].splitlines()


def test_shopify_ids_keep_every_digit():
    mapped = map_recipe("Shopify orders", items="line_items[].product_id")
    assert mapped.baskets.to_lists() == [["9007199254740993"]]


def test_other_segment_calls_are_filtered_and_not_rejected():
    mapped = map_recipe("Segment", {"value": {"type": "identify", "timestamp": "soon"}})
    assert (len(mapped.baskets), mapped.filtered, mapped.rejects) == (0, 1, [])


def test_the_binary_cloudevents_recipe_reads_structured_ones_too():
    record = json.loads(RECIPES["CloudEvents, structured"][0])
    found = rows(map_recipe("CloudEvents, binary or mixed", record).baskets)
    assert found == [("/stores/7", "2024-03-01T10:15:00Z", ["milk", "bread"])]
