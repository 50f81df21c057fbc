from dataclasses import fields

from stream_miner.mapping.fingerprint import mapping_differences, mapping_text
from stream_miner.settings.grouping import GROUPING_NAMES
from stream_miner.settings.mapping import MappingSettings


def test_every_setting_changes_the_fingerprint():
    special = {"time_format": "epoch", "max_future": "2h"}
    names = {each.name for each in fields(MappingSettings)} - set(GROUPING_NAMES)
    changed = [{name: special.get(name, "7")} for name in names]
    prints = {mapping_text(MappingSettings(**each)) for each in [{}, *changed]}
    assert len(prints) == len(changed) + 1


def test_the_grouping_does_not_as_it_is_stored_with_the_window():
    assert mapping_text(MappingSettings(basket="order", id="line", basket_gap="1m")) == "{}"


def test_order_spelling_and_stated_defaults_do_not():
    one = MappingSettings(fields="a,b", ignore_items=[7, "x"], max_future="60m")
    other = MappingSettings(fields="b, a", ignore_items=["x", "7", "x"])
    assert mapping_text(one) == mapping_text(other)
    assert mapping_text(one) == '{"--fields":["a","b"],"--ignore-items":["7","x"]}'


def test_differences_are_named_as_flags():
    ours = mapping_text(MappingSettings(key="store", items="a", max_future="2h"))
    theirs = mapping_text(MappingSettings(key="shop\nid", items="a"))
    assert mapping_differences(ours, theirs) == [
        "--key: 'store' here, 'shop\\nid' there",
        "--max-future: '2h' here, the default there",
    ]
