"""Which events of a log stand, and in which baskets, as of some row.

Nothing is ever removed from these arrays. They are built anew when the log is compacted.
"""

from typing import Annotated, Any

import numpy as np

from stream_miner.jit.bits import mix
from stream_miner.jit.dialect import Ints, Records, grown, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, add_entry, entry_at, new_slots, slot_finder
from stream_miner.jit.structs import struct
from stream_miner.window.grouping.event_log import EventLog, EventRow
from stream_miner.window.grouping.rules import GroupingRules

# An event in a basket. It has the number of the row with which it joined that basket.
MEMBER = np.dtype(
    [
        ("time", np.int64),
        ("basket", np.int32),  # or ABSENT once it is withdrawn
        ("next", np.int32),  # member of the same basket, or ABSENT
        ("source", np.int64),  # the row that has its items: that of its last replacement
    ]
)
BASKET = np.dtype(
    [
        ("earliest", np.int64),
        ("latest", np.int64),
        ("place", np.int64),
        ("column", np.int64),  # its arrival number in the BVTable, or ABSENT
        ("period", np.int64),
        ("founder", np.int32),  # a row with its basket value
        ("group", np.int32),  # the first basket with its value and period, or ABSENT if alone
        ("head", np.int32),  # of its members
        ("tail", np.int32),
        ("events", np.int32),  # that stand: zero once it is gone
        ("changed", np.bool_),  # since its column was written
        ("outdated", np.bool_),  # whether `earliest` may be that of a withdrawn event
    ],
    align=True,
)
DUE = np.dtype([("time", np.int64), ("basket", np.int64)])
# A step whose columns are queued in the BVTable, but which the search has not yet taken.
QUEUED_STEP = np.dtype([(name, np.int64) for name in ("seq", "surplus", "time", "end")])
BasketRecord = Any  # one record of BASKET

LINKS_A_BASKET = 3  # see sessions.py
_MOST_NEW_BASKETS = 2  # of one event: when it moves, it may split a session and begin another


@struct
class BasketIndex:
    rules: GroupingRules
    log: EventLog
    taken: int  # rows of the log
    newest: int  # time
    standing: int  # events
    held: int  # baskets, whether they count or not
    work: int  # members visited, which the caller charges to a budget

    members: Annotated[Records, MEMBER]  # by row
    id_slots: Ints  # a hash table of members

    baskets: Annotated[Records, BASKET]  # in the order of their places
    size: int
    begun: int  # the next place. Those of the baskets that the log begins with are negative
    group_slots: Ints  # a hash table of groups
    links: Ints
    changed: Ints  # baskets
    changes: int

    oldest: int  # in a count window, the baskets before this one are gone
    due: Annotated[Records, DUE]  # in a time window, a heap of when baskets may have to leave
    dues: int

    queued: Annotated[Records, QUEUED_STEP]
    outgrown: bool  # whether a basket has been too large to count, since that was last reported
    column_cells: int  # columns of baskets that count, plus their items


@subroutine
def reserve_events(index: BasketIndex, events: int) -> None:
    """Make room for whatever so many more events may do."""
    rules, rows = index.rules, index.log.rows
    if index.taken + events > len(index.members):
        index.members = grown(index.members, max(index.taken + events, index.log.size))
        old, index.id_slots = index.id_slots, new_slots(len(index.members) * rules.by_id)
        for slot in range(len(old)):
            member = entry_at(old, np.uint64(slot))
            if member != ABSENT:
                add_entry(index.id_slots, rows[member].id_low, member)
    if index.size + _MOST_NEW_BASKETS * events > len(index.baskets):
        index.baskets = grown(index.baskets, index.size + _MOST_NEW_BASKETS * events)
        index.links = grown(index.links, LINKS_A_BASKET * len(index.baskets))
        index.changed = grown(index.changed, len(index.baskets))
        index.group_slots = new_slots(len(index.baskets))
        for number, basket in enumerate(index.baskets[: index.size]):
            if basket.group == number:
                hashed = _group_hash(rows[basket.founder], basket.period)
                add_entry(index.group_slots, hashed, number)
    if rules.span and index.dues + _MOST_NEW_BASKETS * events > len(index.due):
        index.due = grown(index.due, index.dues + _MOST_NEW_BASKETS * events)


@inline
def surplus_of(index: BasketIndex) -> int:
    """As in `KeyState`. With only --id, each event is a whole basket, so none is surplus."""
    log, rules = index.log, index.rules
    joins_events = (rules.by_value | rules.gap | rules.period) != 0
    return log.restored_surplus + joins_events * (index.taken - log.restored - index.begun)


@inline
def same_value(one: EventRow, other: EventRow) -> bool:
    return bool(one.basket_low == other.basket_low and one.basket_high == other.basket_high)


@inline
def _has_id(member: int, sought: tuple[Records, EventRow]) -> bool:
    rows, event = sought
    other = rows[np.uint64(member)]
    return bool(other.id_low == event.id_low and other.id_high == event.id_high)


@inline
def _is_group(number: int, sought: tuple[BasketIndex, EventRow, int]) -> bool:
    index, event, period = sought
    basket = index.baskets[np.uint64(number)]
    return basket.period == period and same_value(index.log.rows[basket.founder], event)


_find_id = slot_finder(_has_id)
_find_group = slot_finder(_is_group)


@inline
def id_slot(index: BasketIndex, event: EventRow) -> np.uint64:
    return _find_id(index.id_slots, event.id_low, (index.log.rows, event))


@inline
def group_slot(index: BasketIndex, event: EventRow, period: int) -> np.uint64:
    return _find_group(index.group_slots, _group_hash(event, period), (index, event, period))


@inline
def _group_hash(event: EventRow, period: int) -> np.uint64:
    return mix(event.basket_low ^ np.uint64(period))


@inline
def note_change(index: BasketIndex, number: int) -> None:
    if not index.baskets[number].changed:
        index.baskets[number].changed = True
        index.changed[index.changes] = number
        index.changes += 1


@inline
def standing_from(index: BasketIndex, member: int) -> int:
    """This member, or the next after it that has not been withdrawn, or ABSENT."""
    index.work += 1
    while member != ABSENT and index.members[member].basket == ABSENT:
        member = index.members[member].next
        index.work += 1
    return member


@inline
def next_member(index: BasketIndex, member: int) -> int:
    return standing_from(index, index.members[member].next)


@inline
def earliest_time(index: BasketIndex, basket: BasketRecord) -> int:
    """Of the events that stand in a basket that is not gone."""
    if basket.outdated:
        basket.earliest, basket.outdated = basket.latest, False
        member = basket.head = standing_from(index, basket.head)
        while member != ABSENT:
            basket.earliest = min(basket.earliest, index.members[member].time)
            member = next_member(index, member)
    return int(basket.earliest)
