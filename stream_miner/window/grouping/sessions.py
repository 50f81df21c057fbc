"""The baskets that share a value and a period, in order of time. Without a gap there is only one.

They form a treap, so that events in any order find their session quickly. Each basket has three
links: its two children, and for a group's first basket the root of that group's tree.
"""

import numpy as np

from stream_miner.jit.bits import mix
from stream_miner.jit.dialect import hot, inline
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.window.grouping.index import LINKS_A_BASKET, BasketIndex

_EARLIER, _LATER, _ROOT = range(LINKS_A_BASKET)


@inline
def begin_group(index: BasketIndex, group: int) -> None:
    index.links[_link(group, _ROOT)] = ABSENT


@inline
def basket_near(index: BasketIndex, group: int, time: int) -> int:
    """The group's latest basket that an event at this time belongs to, or ABSENT."""
    gap = index.rules.gap
    if gap:
        return session_between(index, group, time - gap, time + gap)
    return int(index.links[_link(group, _ROOT)])


@hot
def session_between(index: BasketIndex, group: int, start: int, end: int) -> int:
    """The group's last session to begin by `end`, unless that is over before `start`."""
    found, node = ABSENT, int(index.links[_link(group, _ROOT)])
    while node != ABSENT:
        begun = index.baskets[node].earliest <= end
        found = node if begun else found
        node = index.links[_link(node, _LATER if begun else _EARLIER)]
    return found if found != ABSENT and index.baskets[found].latest >= start else ABSENT


@hot
def add_to_group(index: BasketIndex, number: int) -> None:
    links, link = index.links, _link(index.baskets[number].group, _ROOT)
    while links[link] != ABSENT and _priority(links[link]) > _priority(number):
        link = _link(links[link], _side(index, links[link], number))
    node, links[link] = links[link], number
    earlier, later = _link(number, _EARLIER), _link(number, _LATER)
    while node != ABSENT:  # share out the subtree between the new node's two sides
        if _side(index, node, number) == _LATER:
            links[earlier], earlier = node, _link(node, _LATER)
            node = links[earlier]
        else:
            links[later], later = node, _link(node, _EARLIER)
            node = links[later]
    links[earlier] = links[later] = ABSENT


@hot
def remove_from_group(index: BasketIndex, number: int) -> None:
    links, link = index.links, _link(index.baskets[number].group, _ROOT)
    while links[link] != number:
        if links[link] == ABSENT:  # only if stored sessions overlap
            return
        link = _link(links[link], _side(index, links[link], number))
    earlier, later = links[_link(number, _EARLIER)], links[_link(number, _LATER)]
    while earlier != ABSENT and later != ABSENT:  # zip its two sides together
        if _priority(earlier) > _priority(later):
            links[link], link = earlier, _link(earlier, _LATER)
            earlier = links[link]
        else:
            links[link], link = later, _link(later, _EARLIER)
            later = links[link]
    links[link] = later if earlier == ABSENT else earlier


@inline
def _side(index: BasketIndex, node: int, number: int) -> int:
    return _LATER if index.baskets[number].earliest > index.baskets[node].earliest else _EARLIER


@inline
def _link(number: int, which: int) -> int:
    return LINKS_A_BASKET * number + which


@inline
def _priority(number: int) -> np.uint64:
    return mix(np.uint64(number + 1))
