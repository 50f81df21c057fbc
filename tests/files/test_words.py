"""The kernel that cuts lines into words gives what `bytes.split` gives."""

import random
from itertools import pairwise

import pytest

from stream_miner.files.words import WordSplitter


@pytest.mark.parametrize("seed", range(5))
def test_blocks_are_split_as_python_splits_them(seed):
    rng, splitter = random.Random(seed), WordSplitter()
    # Words on both sides of the longest code, and bytes on both sides of a space and of 128.
    words = ["".join(rng.choices("!a\x7f\x80é¡", k=rng.randint(1, 9))) for _ in range(30)]
    pieces = [*words, "x" * 200, *[" ", "\t", "\n", "\r\n", "\r"] * 8]
    for size in [0, 1, 2, *rng.choices(range(400), k=30)]:
        block = "".join(rng.choices(pieces, k=size)).encode()
        names, items, offsets = splitter.split(block)
        lines = [items[start:end] for start, end in pairwise(offsets)]
        expected = [line.split() for line in block.splitlines() if line.split()]
        assert [[names.at(item).encode() for item in line] for line in lines] == expected


def test_the_names_of_an_endless_stream_do_not_pile_up():
    splitter = WordSplitter()
    sizes = [splitter.split(b"same new%d\n" % number)[0].size for number in range(50)]
    assert max(sizes) <= 3
