"""Change messages made by brute force, so that the view is tested apart from the window."""

import json
import random

from stream_miner.columns.packing import pack
from stream_miner.events.messages import encode
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.view import Tables
from stream_miner.window.windows import Windows
from tests import naive


def message(table, before=None, *, key="k", seq=1, size=100, min_count=1, **fields):
    """The message that turns `before` into `table`, or with no `before` a reset."""
    old = before or {}
    return {
        "key": key,
        "seq": seq,
        "time": None,
        "size": size,
        "min_count": min_count,
        "limited": False,
        "total": len(table),
        "reset": before is None,
        "part": 1,
        "parts": 1,
        **({"filters": {}} if before is None else {}),
        "added": [{"items": items, "count": n} for items, n in table.items() if items not in old],
        "updated": [
            {"items": items, "count": n, "previous": old[items]}
            for items, n in table.items()
            if old.get(items, n) != n
        ],
        "removed": [
            {"items": items, "previous": n} for items, n in old.items() if items not in table
        ],
        **fields,
    }


def signal(id="a1", state="firing", **fields):
    """Errors at three in ten, where one in a hundred is usual; or else the end of that."""
    counts = [3, 2, 3, 40, 90] if state == "firing" else [3, 40, 90, 30, 3]
    evidence = [
        {"seq": 1000 * step, "time": f"2024-03-01T10:{step:02}:00Z", "count": count, "of": 300}
        for step, count in enumerate(counts, 1 if state == "firing" else 4)
    ]
    return {
        "id": id,
        "key": "k",
        "state": state,
        "items": ["service=cart", "version=9.0"],
        "target": "level=error",
        **evidence[-1],
        "since": "2024-03-01T10:05:00Z",
        "rate": counts[-1] / 300,
        "baseline_rate": 0.01,
        "score": 41.2,
        "reason": None if state == "firing" else "recovered",
        "evidence": evidence,
        "format": 1,
        **fields,
    }


def split(whole, parts):
    return [
        {
            **whole,
            **{kind: whole[kind][part::parts] for kind in ("added", "updated", "removed")},
            "reset": whole["reset"] and part == 0,
            "part": part + 1,
            "parts": parts,
        }
        for part in range(parts)
    ]


def steps(baskets, window, slide, min_count, key="k"):
    """Yields each step's window, table and message."""
    before = None
    for seq in range(slide, len(baskets) + 1, slide):
        held = baskets[max(0, seq - window) : seq]
        table = naive.closed(held, min_count)
        fields = {"key": key, "seq": seq, "size": len(held), "min_count": min_count}
        yield held, table, message(table, before, **fields)
        before = table


def encoded(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def folded(*messages):
    tables = Tables()
    for each in messages:
        tables.fold(encoded(each))
    return tables


def table_of(baskets, min_count=1):
    whole = naive.closed(baskets, min_count)
    return folded(message(whole, seq=len(baskets), size=len(baskets), min_count=min_count))["k"]


def random_baskets(seed, count):
    """Few enough items for brute force, with habits that drift."""
    rng = random.Random(seed)
    shares = {item: rng.random() for item in "abcdefgh"[: rng.randint(2, 8)]}
    baskets = []
    for _ in range(count):
        if rng.random() < 0.1:
            shares[rng.choice(list(shares))] = rng.choice([0, 1, rng.random()])
        baskets.append([item for item, share in shares.items() if rng.random() < share])
    return baskets


def count_in(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def mined(baskets, **settings):
    """The messages that a real window sends for these baskets, under the key ""."""
    return mined_batch(pack(baskets, BasketSettings()).or_raise(), **settings)


def mined_batch(batch, **settings):
    windows = Windows(WindowSettings(**settings))
    windows.append(batch)
    return [text for _, text in encode(windows.step(flush=True), 900_000, windows.settings)]
