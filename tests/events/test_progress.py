"""Progress records as they are stored, in both formats. They must stay readable."""

import pytest
from msgspec.structs import replace

from stream_miner.errors import MinerError
from stream_miner.events import progress
from stream_miner.events.progress import (
    AppConfig,
    ExtraOutput,
    KeySize,
    KeySummary,
    MergeProgress,
    MineProgress,
    Release,
    ReleasePage,
    ReplayProgress,
    Revision,
    RouteProgress,
    TopicOffsets,
    Watermark,
)
from stream_miner.events.routed import SegmentSource, read_segment_headers, segment_headers

ROWS = ExtraOutput("r", "rid", 2, 3)
REVISION = Revision(1, '{"window":"15m"}')
STORED_REVISION = rb'"revision":{"number":1,"settings":"{\"window\":\"15m\"}"}'
RELEASE = Release(4, 6, Watermark(99, 2))
MERGE = MergeProgress({2: 8}, 3, 4, [RELEASE])
OFFSETS, STORED_OFFSETS = TopicOffsets("t", {1: 6}), b'{"topic_id":"t","offsets":{"1":6}}'

CONFIG = b'{"input":"i","output":"o","routed_partitions":2,"progress_partitions":3,'
CONFIG += b'"output_partitions":4,' + STORED_REVISION
MINE = b'{"position":7,"floor":3,"keys":2,"behind":{"k":5},"clock":1.5,' + STORED_REVISION


@pytest.mark.parametrize(
    ("stored", "record"),
    [
        (b'{"position":7,"bad_run":2,"version":1}', RouteProgress(7, 2)),
        (MINE + b',"version":1}', MineProgress(7, 3, 2, {"k": 5}, 1.5, REVISION)),
        (CONFIG + b',"version":1}', AppConfig("i", "o", 2, 3, 4, REVISION)),
    ],
)
def test_format_1_opens_and_is_written_as_format_2(stored, record):
    opened = progress.decode(stored, type(record))
    assert opened == replace(record, version=1)
    assert progress.decode(progress.encode(opened), type(record)) == record


@pytest.mark.parametrize(
    ("stored", "record"),
    [
        (
            b'{"position":7,"bad_run":2,"sequence":3,"merge_time":99,"segments":{"1":4},'
            b'"topic_id":"id","mapping":"m","dropped":{"filtered":5},"version":2}',
            RouteProgress(7, 2, 3, 99, {1: 4}, "id", "m", {"filtered": 5}),
        ),
        (
            MINE + b',"merge":{"segments":{"2":8},"first_release":3,"last_release":4,'
            b'"unpaged":[[4,6,[99,2]]]},"dropped":{"late":1},"version":2}',
            MineProgress(7, 3, 2, {"k": 5}, 1.5, REVISION, MERGE, {"late": 1}),
        ),
        (b'{"releases":[[4,6,[99,2]]],"version":2}', ReleasePage([RELEASE])),
        (
            CONFIG + b',"output_id":"id","output_since":2.5,"input_start":"end",'
            b'"start_offsets":%b,"first_letters":%b,'
            % ((STORED_OFFSETS,) * 2)
            + b'"rows":{"topic":"r","topic_id":"rid","partitions":2,"generation":3,"settings":""},'
            b'"signals":{"topic":"","topic_id":"","partitions":0,"generation":0,"settings":""},'
            b'"version":2}',
            AppConfig("i", "o", 2, 3, 4, REVISION, "id", 2.5, "end", OFFSETS, OFFSETS, ROWS),
        ),
        (
            b'{"largest":[["k",9,4]],"limited":[],"limited_keys":0,"version":2}',
            KeySummary([KeySize("k", 9, 4)]),
        ),
        (
            b'{"first_refusals":{"bad_json":%b},"later_refusals":{},"version":2}' % STORED_OFFSETS,
            ReplayProgress({"bad_json": OFFSETS}),
        ),
    ],
)
def test_format_2(stored, record):
    assert progress.decode(stored, type(record)) == record
    assert progress.encode(record) == stored


def test_later_and_damaged_formats_are_refused():
    with pytest.raises(MinerError, match=r"format 3.*upgrade"):
        progress.decode(b'{"version":3,"position":"elsewhere"}', RouteProgress)
    with pytest.raises(MinerError, match="damaged"):
        progress.decode(b'{"version":2,"position":"elsewhere"}', RouteProgress)


def test_the_headers_of_a_segment():
    source, stored = (
        SegmentSource(3, 8, Watermark(-5, 1)),
        [("oldest", b"7"), ("source", b"3 8 -5 1")],
    )
    assert segment_headers(source, 7) == stored
    assert read_segment_headers(stored) == (source, 7)
    assert read_segment_headers(stored[:1]) == (None, 7)
    with pytest.raises(MinerError, match="damaged"):
        read_segment_headers([("source", b"3")])
