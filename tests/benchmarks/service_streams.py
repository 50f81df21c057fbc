"""The retail baskets as endless streams of events, which are known by their numbers."""

import json
from collections.abc import Callable
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from tests.support import read_dat

_KEYS = 16  # of the stream of lines
_HEAD_START = 50_000  # lines, by which each key is further on in the data than the one before


class Stream(NamedTuple):
    options: dict  # of the worker
    event: Callable  # the value of the event with a number
    baskets: Callable  # those that the events with some numbers make


@cache
def _retail():
    baskets = read_dat("retail")
    return baskets, [json.dumps({"items": basket}).encode() for basket in baskets]


def _order_event(number):
    values = _retail()[1]
    return values[number % len(values)]


def _order_with_id_event(number):
    return b'{"order": %d, %b' % (number, _order_event(number)[1:])


def _orders(numbers):
    baskets = _retail()[0]
    return [baskets[number % len(baskets)] for number in numbers]


@cache
def _retail_lines():
    return [(order, item) for order, basket in enumerate(_retail()[0]) for item in basket]


def _line(number):
    """Its order and its item. The lines of an order follow each other in their key."""
    lines = _retail_lines()
    lap, place = divmod(number // _KEYS + number % _KEYS * _HEAD_START, len(lines))
    order, item = lines[place]
    return lap * len(lines) + order, item


def _line_event(number):
    return ('{"order": %d, "items": ["%s"]}' % _line(number)).encode()  # noqa: UP031


def _orders_of_lines(numbers):
    return [[item for _, item in own] for _, own in groupby(map(_line, numbers), itemgetter(0))]


ORDERS = Stream({}, _order_event, _orders)
ORDERS_WITH_IDS = Stream({"id": "order"}, _order_with_id_event, _orders)
LINES = Stream({"basket": "order"}, _line_event, _orders_of_lines)
