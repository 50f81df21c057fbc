"""Notices for a file of baskets whose first line, first cells or `#` lines may not be items."""

import re
from itertools import pairwise

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.files.csv_rows import Row
from stream_miner.files.headers import LETTER
from stream_miner.files.source import Source
from stream_miner.settings.files import FileSettings

_TITLE = re.compile(r"(?i)\b(report|export|sales|generated|data|baskets|orders)\b|: |\b20\d\d\b")
_NUMBERED = re.compile(r"(\D*)(\d{1,18})(\D?)")
_ENOUGH_IDS = 20  # rows, to tell ids that are in no order from items


def tell_doubts(source: Source, sample: list[Row], first: Baskets, settings: FileSettings) -> None:
    """`sample` holds the first few rows, and `first` the whole first chunk of baskets."""
    if len(sample) < 2 or len(first) < 2:
        return
    marked = [row for row in sample if row.cells[0].startswith("#")]
    has_tags = marked and any(cell.startswith("#") for row in sample for cell in row.cells[1:])
    if len(sample[0].cells) > 2 and all({"0", "1"}.issuperset(row.cells) for row in sample):
        source.notice("the only items are 0 and 1. For a matrix, give --layout onehot --no-header")
    elif are_ids([row.cells for row in sample]):
        source.notice("each basket seems to start with its id. If so, give --basket 1")
    elif marked and not has_tags and not settings.comment:
        source.notice(f"reading line {marked[0].line} as a basket. If it is a note: --comment '#'")
    elif not settings.no_header and _starts_with_title(sample, first):
        source.notice(
            f"reading line {sample[0].line} as a basket, though no other has its items. "
            f"If it is a title or a header: --skip-lines {sample[0].line}"
        )


def are_ids(rows: list[list[str]]) -> bool:
    """Whether the first cells are like 1, 2, 3 or T1, T2, T3, with items after them."""
    if len({cells[0] for cells in rows}) < len(rows):
        return False
    matches = [_NUMBERED.fullmatch(cells[0].strip()) for cells in rows]
    numbered = list(filter(None, matches))
    # The first row may be a header.
    if not all(matches[1:]) or len({each[1] for each in numbered}) != 1:
        return False
    numbers = [int(each[2]) for each in numbered]
    if len(numbers) < 2 or len(set(numbers)) < len(numbers):
        return False
    if not (items := [cell.strip() for cells in rows for cell in cells[1:] if cell.strip()]):
        return False
    are_unlike_items = not any(_NUMBERED.fullmatch(item) for item in items)
    count_up = len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers))
    # Ids that are in no order differ from items: they never come later in a row, and never repeat.
    are_apart = set(items).isdisjoint(each[0] for each in numbered)
    are_many = len(numbers) >= _ENOUGH_IDS and are_apart and len(set(items)) < len(items) / 2
    return are_unlike_items or count_up or are_many


def _starts_with_title(sample: list[Row], baskets: Baskets) -> bool:
    """Whether the first row's words come in no other basket, and something else sets it apart.

    Either other baskets do share items, or it has a title's words, or only it has letters or
    capitals. In a tiny file, a header with none of these signs cannot be told from a basket.
    """
    row = sample[0]
    text, below = " ".join(row.cells), "".join(cell for each in sample[1:] for cell in each.cells)
    if not LETTER.search(text):
        return False
    # Among numbers, a title's own number may also be an item.
    has_words = LETTER.search(below)
    words = [cell.strip() for cell in row.cells if LETTER.search(cell) or (has_words and cell)]
    counts = np.bincount(baskets.items, minlength=baskets.names.size)
    sizes = np.diff(baskets.offsets)
    owners = np.repeat(np.arange(len(baskets)), sizes)
    holders = owners[baskets.names.among(words)[baskets.items]]
    copies = np.unique(holders)  # of the row, where exports were joined
    is_alone = len(holders) == len(copies) * len(set(words)) and (sizes[copies] == sizes[0]).all()
    if not is_alone or not 0 < len(copies) <= max(2, len(baskets) / 50):
        return False
    sharing = np.count_nonzero(np.bincount(owners[counts[baskets.items] > len(copies)]))
    is_unlike = not has_words or (text != text.lower() and below == below.lower())
    return bool(2 * sharing > len(baskets) - len(copies) or is_unlike or _TITLE.search(text))
