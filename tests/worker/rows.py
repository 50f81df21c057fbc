"""What a sink makes of a rows topic, and what brute force says that it should."""

import json
from collections import defaultdict

from tests import naive


def expected_rows(events, window, min_count=2, keep=lambda items: True):
    """{(key, items): count}"""
    baskets = defaultdict(list)
    for key, basket in events:
        baskets[key].append(basket)
    rows = {}
    for key, own in baskets.items():
        table = naive.closed(own[-window:], min_count)
        rows |= {(key, tuple(sorted(items))): n for items, n in table.items() if keep(items)}
        rows[key, ()] = len(own[-window:])
    return rows


def sunk(records):
    """The rows that pairs of a record's key and value leave, as `expected_rows` has them."""
    values = [json.loads(value) for value in dict(records).values() if value]
    assert all(row["length"] == len(row["items"]) for row in values)
    rows = {(row["key"], tuple(row["items"])): row["count"] for row in values}
    assert len(rows) == len(values)
    return rows


def rows_in(kafka, topic):
    return sunk((record.key(), record.value()) for record in kafka.read(topic))
