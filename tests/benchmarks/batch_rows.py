"""The FIMI data sets and thresholds of the batch benchmark, with the right numbers of itemsets."""

from typing import NamedTuple

KINDS = ("all", "closed", "maximal")


class Row(NamedTuple):
    data: str
    support: str
    min_count: int
    all: int
    closed: int
    maximal: int

    def __str__(self):
        return f"{self.data.replace('_prefix', '')} {self.support}"


ROWS = [
    Row("chess", "60%", 1918, 254944, 98392, 3323),
    Row("chess", "35%", 1119, 15108722, 2666059, 71166),
    Row("chess", "25%", 799, 99022533, 10849724, 260091),
    Row("mushroom", "10%", 813, 574431, 4885, 547),
    Row("mushroom", "5%", 407, 3755511, 12843, 1442),
    Row("connect", "70%", 47290, 4129839, 35875, 1220),
    Row("connect", "50%", 33779, 88316367, 130101, 3758),
    Row("pumsb_prefix", "70%", 1400, 1960386, 229129, 10489),
    Row("pumsb_prefix", "60%", 1200, 16745573, 1019741, 37157),
    Row("retail", "0.1%", 89, 7589, 7572, 3452),
    Row("retail", "0.01%", 9, 240852, 189077, 75200),
    Row("T10I4D100K", "0.1%", 100, 27532, 26806, 4054),
    Row("T10I4D100K", "0.01%", 10, 411365, 283397, 127264),
    Row("T40I10D100K_prefix", "1%", 100, 254070, 48566, 14248),
    Row("accidents_prefix", "20%", 2000, 851034, 519902, 12330),
    Row("kosarak_prefix", "0.2%", 74, 14762, 9478, 1885),
]

# Dense, with nine rows in ten or more distinct: see batch_data.py.
GROWN_ROWS = [
    Row("chess_x10", "50%", 15980, 1149568, 1025375, 15466),
    Row("pumsb_prefix_x10", "70%", 14000, 1362803, 1362803, 61433),
    Row("accidents_prefix_x10", "30%", 30000, 119375, 119367, 2691),
]
