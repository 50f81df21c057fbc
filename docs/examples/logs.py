"""Prints generated request logs, a JSON object a line: `python logs.py healthy|broken COUNT ...`.

One request in a hundred fails. When broken, so do half of those to version 9.0 of the cart.
"""

import json
import random
import sys

FIELDS = {
    "service": ["cart", "search", "login", "payment"],
    "version": ["8.9", "9.0"],
    "region": ["eu", "us", "asia"],
}

for state, count in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    rng = random.Random(f"{state} {count}")
    for _ in range(int(count)):
        request = {name: rng.choice(values) for name, values in FIELDS.items()}
        is_hit = state == "broken" and (request["service"], request["version"]) == ("cart", "9.0")
        level = "error" if rng.random() < (0.5 if is_hit else 0.01) else "info"
        print(json.dumps({"env": "prod", **request, "level": level}))
