"""Keys that are stored and loaded together come back as each would alone."""

import random
from dataclasses import replace
from itertools import repeat

import pytest

from stream_miner.events import snapshots
from stream_miner.window.windows import Windows
from tests.window.grouped import batch_of, random_events, random_rules, settings_for

KEYS = [f"k{number}" for number in range(40)]
OTHERS = {"position": 7, "revision": 0, "seen": 1.0, "restated": 2.0, "changed": True}
OTHERS |= {"release": 3, "failed_audit": None, "unmined": False}


def alone(windows, key):
    return snapshots.encode(snapshots.Snapshot(windows.export(key), windows.settings, **OTHERS))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("options", [(), ("by_value",), ("by_value", "gap", "by_id")])
def test_many_keys_at_once(options, timed, seed):
    rng = random.Random(seed)
    rules = random_rules(rng, options, timed)
    settings, events = settings_for(rules, min_count=2, slide=3), random_events(rng, rules, 900)
    owners = rng.choices(KEYS, [1 / rank**2 for rank in range(1, 41)], k=len(events))

    def advance(windows, part):
        batch = batch_of(events[part], owners[part])
        windows.append(batch if settings.grouped else replace(batch, labels=None))
        windows.step(KEYS[::2])

    original, loaded = Windows(settings), Windows(settings)
    original.open(KEYS)
    advance(original, slice(600))
    keys, columns = rng.sample(KEYS, len(KEYS)), {k: repeat(v) for k, v in OTHERS.items()}
    values = snapshots.encode_all(original.export_all(keys), settings, **columns)
    assert values == [alone(original, key) for key in keys]

    loaded.load_all(snapshots.states_of(list(map(snapshots.parse, values))))
    assert [alone(loaded, key) for key in keys] == values
    for windows in (original, loaded):
        advance(windows, slice(600, None))
    assert [alone(loaded, key) for key in keys] == [alone(original, key) for key in keys]
