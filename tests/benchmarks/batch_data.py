"""The batch benchmark's files: FIMI data sets, and dense ones grown to ten times their size."""

import numpy as np

from tests.support import data_file, read_dat

GROWN = "_x10"
_CROSSING = 0.1


def file_of(name, folder):
    """The path of a data set. One that is grown from another is written to `folder` first."""
    if not name.endswith(GROWN):
        return data_file(f"fimi/{name}.dat")
    path = folder / f"{name}.dat"
    if not path.exists():
        baskets = grown(read_dat(name.removesuffix(GROWN)))
        path.write_text("".join(" ".join(basket) + "\n" for basket in baskets))
    return path


def grown(baskets):
    """Ten variants of each basket. For one item in ten, a variant follows another, random basket.

    Items keep their supports and most of their correlations. Plain copies would only be merged.
    """
    names = np.array(sorted({item for basket in baskets for item in basket}, key=int), object)
    column = {name: number for number, name in enumerate(names)}
    holds = np.zeros((len(baskets), len(names)), bool)
    for row, basket in enumerate(baskets):
        holds[row, [column[item] for item in basket]] = True
    random = np.random.RandomState(0)  # NumPy never changes this generator's numbers
    for _ in range(10):
        others = holds[random.permutation(len(holds))]
        for variant in np.where(random.random_sample(holds.shape) < _CROSSING, others, holds):
            yield names[variant].tolist()
