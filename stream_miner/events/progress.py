"""The records of the progress topic: an app's configuration, and each partition's checkpoint.

The fields with defaults are those that format 1 does not have.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import msgspec

from stream_miner.columns.baskets import NO_TIME
from stream_miner.errors import MinerError
from stream_miner.events.parts import from_the_future
from stream_miner.events.stored_settings import decode_settings
from stream_miner.settings.window import WindowSettings

VERSIONS = (1, 2)
CONFIG_NAME = "terms"  # the record in partition 0 that holds the `AppConfig`
REPLAY_NAME = "replayed"  # the record in partition 0 that holds the `ReplayProgress`


class Watermark(NamedTuple):
    """A place in the merged input. Among equal times, the lower input partition comes first."""

    time: int
    partition: int


BEFORE_ALL = Watermark(NO_TIME, -1)
AFTER_ALL = Watermark(2**63 - 1, 0)


class _Versioned(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSIONS[-1]


class Revision(msgspec.Struct, frozen=True):
    """Window settings, numbered by --revision. Those with the highest number are in force."""

    number: int
    settings: str

    @property
    def window(self) -> WindowSettings:
        return decode_settings(self.settings)


class TopicOffsets(msgspec.Struct, frozen=True):
    """An offset for each partition. They mean nothing once the topic is made again."""

    topic_id: str = ""
    offsets: dict[int, int] = {}

    def at(self, topic_id: str, partition: int) -> int:
        return self.offsets.get(partition, 0) if topic_id == self.topic_id else 0


class ExtraOutput(msgspec.Struct, frozen=True):
    """The rows topic or the signals topic. The one with the highest generation is in force."""

    topic: str = ""  # empty while it is off
    topic_id: str = ""
    partitions: int = 0
    generation: int = 0  # rises when it is switched on or off, or any other field changes
    settings: str = ""  # of signals, as JSON text


class AppConfig(_Versioned, frozen=True):
    """What all workers of an app must agree on. Partitions added later are not used."""

    input: str
    output: str
    routed_partitions: int
    progress_partitions: int
    output_partitions: int
    revision: Revision
    output_id: str = ""  # Kafka's id of the topic, which changes if it is deleted and made again
    output_since: float = 0.0  # when that last happened: tables sent before then are lost
    input_start: str = "beginning"  # --input-start, as the first worker was given it
    start_offsets: TopicOffsets = TopicOffsets()  # where in the input that was
    first_letters: TopicOffsets = TopicOffsets()  # earlier dead letters are from before a reset
    rows: ExtraOutput = ExtraOutput()
    signals: ExtraOutput = ExtraOutput()

    @property
    def output_ids(self) -> dict[str, str]:
        """The id of each topic that results go to."""
        extras = {each.topic: each.topic_id for each in (self.rows, self.signals) if each.topic}
        return {self.output: self.output_id, **extras}

    def checkpoint_partition(self, partition: int) -> int:
        """Where the progress topic has the records of an input or routed partition."""
        # The configuration has partition 0 to itself. A worker reads it before it can fence anyone,
        # and would wait there for a dead worker's transaction to time out.
        others = self.progress_partitions - 1
        return 1 + partition % others if others else 0


class RouteProgress(_Versioned, frozen=True):
    position: int
    bad_run: int  # bad events in a row just before the position
    sequence: int = 0  # counts this partition's checkpoints
    merge_time: int = NO_TIME  # no event from the position on is merged before this time
    segments: dict[int, int] = {}  # how many it has written to each routed partition
    topic_id: str = ""  # of the input that the position is in
    mapping: str = ""  # of the worker that wrote this
    dropped: dict[str, int] = {}  # events so far, by reason


class Release(NamedTuple):
    """One release of the merge, which let all baskets up to `watermark` through.

    `position` is how far the merge had read the routed log by then.
    """

    number: int
    position: int
    watermark: Watermark


class ReleasePage(_Versioned, frozen=True):
    releases: list[Release]


class MergeProgress(msgspec.Struct, frozen=True):
    segments: dict[int, int] = {}  # how many have been read from each input partition
    first_release: int = 1  # the oldest that a restore needs
    last_release: int = 0
    unpaged: list[Release] = []  # the newest releases; earlier ones are in pages


class MineProgress(_Versioned, frozen=True):
    position: int
    floor: int  # the oldest offset that a restore needs
    keys: int  # how many there are, and so how many snapshots a restore must find
    behind: dict[str, int]  # the last published seq of each key that has steps still to publish
    clock: float  # seconds for which the partition has been caught up
    revision: Revision
    merge: MergeProgress = MergeProgress()
    dropped: dict[str, int] = {}  # events so far, by reason


class RowsProgress(_Versioned, frozen=True):
    """How far a routed partition has got with bringing a rows topic up to date."""

    output: ExtraOutput = ExtraOutput()
    since: float = 0.0  # the topic lacks any table that was last sent whole before this time
    swept: bool = True  # whether the topic's rows from before that time are all deleted or renewed
    abandoned: list[ExtraOutput] = []  # earlier topics, whose rows are still to be deleted


class SignalsProgress(_Versioned, frozen=True):
    """Where a routed partition sends its signals, and the settings under which it found them."""

    output: ExtraOutput


class KeySignalState(_Versioned, frozen=True):
    """The detector's state for a key, stored only while signals fire or have just resolved."""

    key: str
    state: bytes  # as the detector exports it, compressed with Zstandard


def add_drops(earlier: Mapping[str, int], more: Mapping[str, int]) -> dict[str, int]:
    """The sums by reason, without those that are zero."""
    return dict(Counter(earlier) + Counter(more))


class KeySize(NamedTuple):
    key: str
    size: int  # baskets in its window
    total: int  # itemsets in its table


class KeySummary(_Versioned, frozen=True):
    """The notable keys of a routed partition, so that `status` need not read every snapshot."""

    largest: list[KeySize] = []
    limited: list[KeySize] = []  # the largest of them
    limited_keys: int = 0


class ReplayProgress(_Versioned, frozen=True):
    """For each reason, the offsets before which its dead letters have been sent again."""

    first_refusals: dict[str, TopicOffsets] = {}
    later_refusals: dict[str, TopicOffsets] = {}  # of events that a replay had sent


R = TypeVar("R", bound=_Versioned)


def encode(record: R) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(record, version=VERSIONS[-1]))


def decode(value: bytes, kind: type[R]) -> R:
    try:
        version = msgspec.json.decode(value, type=_Versioned).version
        if version not in VERSIONS:
            raise from_the_future("a progress record", version)
        return msgspec.json.decode(value, type=kind)
    except msgspec.DecodeError as error:
        raise MinerError(f"a progress record is damaged: {error}") from None
