"""A key's state outside compiled code. Its scalar fields are declared here and nowhere else."""

from dataclasses import dataclass, fields

from stream_miner.columns.baskets import Baskets

UNKNOWN_SIZE = -1


@dataclass(frozen=True)
class KeyState:
    """All that is needed to carry on with a key elsewhere.

    The window store and the snapshots both take their fields from this class. A new field needs a
    default, which is what it has in a snapshot that was stored before the field existed.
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


SCALARS = {field.name: field.type for field in fields(KeyState) if field.type in (int, bool)}
