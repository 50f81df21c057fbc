"""A key's state outside compiled code. Its scalar fields are declared here and nowhere else."""

from dataclasses import dataclass, fields, replace

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Longs
from stream_miner.settings.grouping import GroupingSettings

UNKNOWN_SIZE = -1


@dataclass(frozen=True)
class StandingEvents:
    """The events that make up a grouped window's baskets, those that do not count included.

    Store both columns exactly as they are. Without --id, a basket's events are merged into one or
    two, and the first may then have one item more than --max-items.
    """

    events: Baskets  # always with labels, in the order of their baskets' places
    places: Longs  # for each event: how many baskets have begun since its own did
    grouping: GroupingSettings  # what the labels mean. The window's settings will do

    def in_order(self) -> bool:
        """Whether each event has a place, and those of each key never rise."""
        if len(self.places) != len(self.events) or (self.places < 0).any():
            return False
        return not ((np.diff(self.places) > 0) & (np.diff(self.events.key_numbers) == 0)).any()

    def suit(self, settings: GroupingSettings) -> bool:
        """Whether these settings give values and ids the same meaning."""
        names = ("basket", "basket_gap", "basket_every", "id")
        return all(getattr(self.grouping, name) == getattr(settings, name) for name in names)


@dataclass(frozen=True)
class KeyState:
    """All that is needed to carry on with a key elsewhere.

    The window store and the snapshots both take their fields from this class. A new field needs a
    default, which is what it has in a snapshot that was stored before the field existed.

    Under settings that group events, `seq` counts events, and `time` is the newest of any event:

    - `window` still holds the baskets that count, without labels, each at its earliest time. So a
      reader needs no grouping.
    - `waiting` holds events with labels, one for each seq.
    - `standing` is what `Windows.load` builds the window from. Where it is None, or does not suit
      the settings, each basket of `window` is kept as a whole basket that no event can change. So
      code that edits `window` must set `standing` to None. `Windows.skip_to` moves a key on.
    """

    key: str
    seq: int
    time: int
    min_count: int
    limited: bool
    total: int  # the itemsets of the table that --min-length and --containing keep
    digest: int  # of those itemsets and their counts
    closed: int  # all the itemsets of the table
    announced: bool  # whether the first message, which is a reset, has gone out
    window: Baskets  # as of the last step, in order of arrival
    waiting: Baskets
    table_bytes: int = UNKNOWN_SIZE  # of item names, summed over all the itemsets of the table
    # Lower bounds on the table at `min_count - 1`. While one of them is past its limit, a limited
    # key is known to need its count without a search for that table.
    closed_below: int = 0
    bytes_below: int = 0
    surplus: int = 0  # `seq` minus the baskets that have begun, where events are joined in baskets
    standing: StandingEvents | None = None

    def waiting_under(self, settings: GroupingSettings) -> Baskets:
        """What waits, as whole baskets if these settings give its labels another meaning."""
        labels = self.waiting.labels
        if labels is None or not self.standing or self.standing.suit(settings):
            return self.waiting
        return replace(self.waiting, labels=None).take(np.flatnonzero(~labels["withdraws"]))


SCALARS = {field.name: field.type for field in fields(KeyState) if field.type in (int, bool)}
