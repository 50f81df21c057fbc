"""Bytes that released workers have stored. They must stay readable."""

import msgspec
import pytest

from stream_miner.errors import MinerError
from stream_miner.events import snapshots
from stream_miner.events.stored_settings import decode_settings, differences, encode_settings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows
from stream_miner.worker.salting import toggle_salt
from tests.naive_baskets import Event
from tests.window.grouped import batch_of

SNAPSHOT_1 = bytes.fromhex(
    "01de0011a36b6579a16ba8706f736974696f6e09a87265766973696f6e01a873657474696e6773d99b7b22636f"
    "6e7461696e696e67223a5b5d2c226d61785f6974656d73657473223a3130303030302c226d61785f77696e646f"
    "775f73697a65223a31303030303030302c226d696e5f636f756e74223a322c226d696e5f6c656e677468223a31"
    "2c226d696e5f737570706f7274223a22302e30222c226e6f5f75706461746573223a66616c73652c22736c6964"
    "65223a332c2277696e646f77223a347da373657103a474696d6503a96d696e5f636f756e7402a76c696d697465"
    "64c2a5746f74616c02a6636c6f73656402a6646967657374cf17a0de8f3de65653a9616e6e6f756e636564c3a4"
    "7365656ecb4004000000000000a87265737461746564cb41cdcd6500000000a76368616e676564c3a677696e64"
    "6f77c417534d0100016b0202000161000162010202010201020101a777616974696e67c40b534d0100016b0801"
    "000163"
)
SNAPSHOT_2 = bytes.fromhex(
    "02de0013a36b6579a16ba373657103a474696d6503a96d696e5f636f756e7402a76c696d69746564c2a5746f74"
    "616c02a6646967657374cf17a0de8f3de65653a6636c6f73656402a9616e6e6f756e636564c3a8706f73697469"
    "6f6e09a87265766973696f6e01a47365656ecb4004000000000000a87265737461746564cb41cdcd6500000000"
    "a76368616e676564c3a772656c6561736507ac6661696c65645f617564697485a373657102af7075626c697368"
    "65645f746f74616c01b07075626c69736865645f646967657374cfffffffffffffffffab6d696e65645f746f74"
    "616c02ac6d696e65645f64696765737405a873657474696e6773d9af7b22636f6e7461696e696e67223a5b5d2c"
    "226d61785f6974656d73657473223a3130303030302c226d61785f7461626c655f73697a65223a35302c226d61"
    "785f77696e646f775f73697a65223a31303030303030302c226d696e5f636f756e74223a322c226d696e5f6c65"
    "6e677468223a312c226d696e5f737570706f7274223a22302e30222c226e6f5f75706461746573223a66616c73"
    "652c22736c696465223a332c2277696e646f77223a347da677696e646f77c417534d0100016b02020001610001"
    "62010202010201020101a777616974696e67c40b534d0100016b0801000163"
)
# Lines 1 to 4 are a, b, b and c, of the orders 1, 2, 1 and 3. The withdrawal of line 2 waits.
GROUPED_SNAPSHOT = bytes.fromhex(
    "02de0013a36b6579a16ba373657104a474696d65cf0005af3107a40000a96d696e5f636f756e7402a76c696d69"
    "746564c2a5746f74616c01a6646967657374cf85c2821831b72a0fa6636c6f73656401a9616e6e6f756e636564"
    "c3ab7461626c655f627974657301a8706f736974696f6e01a47365656ecb3ff0000000000000a8726573746174"
    "6564cb41dace3ff03a50cea76368616e676564c3a772656c6561736501a873657474696e6773da01337b226261"
    "736b6574223a226f72646572222c226261736b65745f6576657279223a6e756c6c2c226261736b65745f676170"
    "223a6e756c6c2c22636f6e7461696e696e67223a5b5d2c2264656c6574655f7768656e223a2264656c65746564"
    "222c226964223a226c696e65222c226d61785f6261736b65745f73697a65223a6e756c6c2c226d61785f697465"
    "6d73223a31303030302c226d61785f6974656d73657473223a3130303030302c226d61785f7461626c655f7369"
    "7a65223a35302c226d61785f77696e646f775f73697a65223a31303030303030302c226d696e5f636f756e7422"
    "3a322c226d696e5f6c656e677468223a312c226d696e5f737570706f7274223a22302e30222c226e6f5f757064"
    "61746573223a66616c73652c22736c696465223a342c2277696e646f77223a347da677696e646f77c41f534d01"
    "00016b8080a0faa0ccd7050200016100016201000102010001000163a777616974696e67c431534d020200016b"
    "8080a0faa0ccd70507ffffffffffffffffffffffffffffffff745ddcd6368eb98864194be13af8e4ae00a87374"
    "616e64696e6782a66576656e7473c497534d020200016b8080a0faa0ccd705067cf0d0df6e3d9a02f0c161dde2"
    "de23fc0ba32eae77a734b08ecaaaa363a8a9630100016101000ae2fe34952c8c183cbbf63139ef87d0db010001"
    "62010006030e22a72f14173a1a12809fbb8e6e31745ddcd6368eb98864194be13af8e4ae010201000695adcae4"
    "3516b68ec5fdfa476ef15a443b7606b26f0f06379621fb3bba965e2501000163a6706c61636573940200ffff"
)


@pytest.mark.parametrize(
    ("stored", "version", "release", "failed_audit"),
    [(SNAPSHOT_1, 1, 0, None), (SNAPSHOT_2, 2, 7, snapshots.FailedAudit(2, 1, 2**64 - 1, 2, 5))],
    ids=["format 1", "format 2"],
)
def test_a_stored_snapshot(stored, version, release, failed_audit):
    snapshot = snapshots.decode(stored)
    assert (snapshot.version, snapshot.release) == (version, release)
    assert snapshot.failed_audit == failed_audit
    state = snapshot.state
    assert (snapshot.position, snapshot.revision, snapshot.seen) == (9, 1, 2.5)
    assert not differences(snapshot.settings, WindowSettings(window=4, min_count=2, slide=3))
    assert (state.key, state.seq, state.time, state.total) == ("k", 3, 3, 2)
    assert state.window.to_lists() == [["a", "b"], ["a", "b"], ["a"]]
    assert state.waiting.to_lists() == [["c"]]
    again = snapshots.decode(snapshots.encode(snapshot))
    assert (again.version, again.release, again.failed_audit) == (2, release, failed_audit)

    windows = Windows(snapshot.settings)
    windows.load(state)
    assert windows.itemsets("k").digest() == state.digest


def test_a_stored_snapshot_with_events_goes_on_with_those_that_are_mapped_today():
    snapshot = snapshots.decode(GROUPED_SNAPSHOT)
    written, stored = (each[1:] for each in (snapshots.encode(snapshot), GROUPED_SNAPSHOT))
    assert msgspec.msgpack.decode(written) == msgspec.msgpack.decode(stored)
    assert snapshot.state.window.to_lists() == [["a", "b"], ["b"], ["c"]]
    assert snapshot.state.standing.places.tolist() == [2, 2, 1, 0]
    windows = Windows(snapshot.settings)
    windows.load(snapshot.state)
    later = batch_of([Event(["d"], 0, basket=3, id=5), Event(["e"], 0, basket=1, id=1)])
    toggle_salt(later, snapshot.settings)
    windows.append(later)
    windows.step(flush=True)
    assert list(map(sorted, windows.export("k").window.to_lists())) == [["b", "e"], ["c", "d"]]


@pytest.mark.parametrize("places", [[2, 0, -1], [2, 0, 1, -3], [1, 0, -1, -1], [2**40, 0, 0, 0]])
def test_events_that_do_not_fit_their_places_are_refused(places):
    stored = msgspec.msgpack.decode(GROUPED_SNAPSHOT[1:])
    stored["standing"]["places"] = places
    with pytest.raises(MinerError, match="damaged"):
        snapshots.decode(b"\x02" + msgspec.msgpack.encode(stored))


def test_later_and_damaged_formats_are_refused():
    with pytest.raises(MinerError, match=r"format 3.*upgrade"):
        snapshots.decode(b"\x03" + SNAPSHOT_2[1:])
    with pytest.raises(MinerError, match="damaged"):
        snapshots.decode(SNAPSHOT_2[:-1])
    with pytest.raises(MinerError, match="cannot use the stored settings"):
        decode_settings('{"unheard_of":1}')


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"min_count": 1},
        {"min_support": "1/3", "window": "1.5ms", "containing": ["b", 7], "no_updates": True},
        {"min_support": "1e-9", "window": "36h", "slide": 5},
        {"basket": ["a", "b"], "basket_gap": "1.5s", "basket_every": "1d", "max_basket_size": 3},
        {"id": "line", "delete_when": "op == 'd'", "max_items": 7},
    ],
)
def test_settings_come_back_with_the_same_meaning(given):
    settings = WindowSettings(**given)
    back = decode_settings(encode_settings(settings))
    assert (back.support, back.least_count) == (settings.support, settings.least_count)
    assert (back.window, back.slide) == (settings.window, settings.slide)
    assert not differences(back, settings)


def test_only_values_in_force_can_differ():
    assert not differences(WindowSettings(), WindowSettings(min_support="1%", min_count=5))
    assert differences(WindowSettings(), WindowSettings(min_count=5)) == [
        "--min-support: stored 0.01, given 0.0"
    ]
    assert differences(decode_settings("{}"), WindowSettings(max_table_size=7)) == [
        "--max-table-size: stored 50, given 7"
    ]
    assert not differences(decode_settings("{}"), WindowSettings(max_basket_size=7))
    assert differences(decode_settings("{}"), WindowSettings(id="line", max_basket_size=7)) == [
        "--id: stored unset, given line",
        "--max-basket-size: stored unset, given 7",
    ]
