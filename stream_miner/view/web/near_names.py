"""Finds the names that a person may have meant."""

import difflib
import unicodedata
from itertools import islice

_MOST_COMPARED = 2000  # letter by letter, which is slow


def near_names(typed: str, names: list[str], limit: int) -> list[str]:
    """The name itself, its other spellings, names that hold it, and then names that are like it.

    Within the first three kinds, `names` keep their order.
    """
    wanted = _plain(typed)
    plain = dict(zip(names, map(_plain, names), strict=True))
    found = [name for name in names if wanted in plain[name]]
    found.sort(key=lambda name: (name != typed, plain[name] != wanted))
    if len(found) < limit:
        compared = {plain[name]: name for name in islice(names, _MOST_COMPARED)}
        alike = difflib.get_close_matches(wanted, compared, limit, cutoff=0.75)
        found += [compared[each] for each in alike if wanted not in each]
    return found[:limit]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()
