from datetime import UTC, date, datetime, timedelta, timezone
from itertools import product

import numpy as np
import pandas as pd
import pytest

from stream_miner.columns.baskets import NO_TIME
from stream_miner.errors import InputError
from stream_miner.mapping.times import one_time, to_micros
from stream_miner.settings.mapping import MappingSettings

MIDNIGHT = 1_709_251_200  # 2024-03-01
SPELLINGS = [
    *("2024-03-01", "20240301", "2024-03-01 00:00", "2024-03-01T00:00:00Z", " 2024-03-01t00:00z "),
    *("2024-03-01T05:30:00+05:30", "2024-02-29 19:00:00 -0500", "2024-03-01 00:00:00 UTC"),
    *("2024-03-01T00:00:00.000000999Z", "1709251200", "1709251200000", "1.7092512E+12"),
    *(MIDNIGHT, MIDNIGHT * 10**3, MIDNIGHT * 10**6, MIDNIGHT * 10**9 + 999, float(MIDNIGHT)),
    *(20240301, 20240301.0, 202403010000, "202403010000", 20240301000000, 20240301000000000),
    *("2024-03-01T01:00:00+01:00[Europe/Paris]", "2024-03-01T00:00Z[UTC]", "20240301000000.000"),
    *("2024-03-01T01:00[Europe/Paris][u-ca=iso8601]", "2024-03-01 01:00:00.000 Europe/Paris"),
    *(date(2024, 3, 1), datetime(2024, 3, 1), datetime(2024, 3, 1, tzinfo=UTC)),
    datetime(2024, 3, 1, 2, tzinfo=timezone(timedelta(hours=2))),
    *(np.datetime64("2024-03-01", "ns"), np.int64(MIDNIGHT), pd.Timestamp("2024-03-01")),
]


def test_every_spelling_beside_every_other():
    for pair in product(SPELLINGS, repeat=2):
        assert to_micros(pair).tolist() == [MIDNIGHT * 10**6] * 2, pair


def test_one_time_alone():
    assert set(map(one_time, SPELLINGS)) == {MIDNIGHT * 10**6}
    with pytest.raises(InputError, match="the time 'noon'"):
        one_time("noon")


def test_an_epoch_number_that_also_reads_as_a_date():
    assert to_micros(["2024-03-01", "1701011200000"])[1] == 1_701_011_200_000_000


def test_digits_are_a_date_only_where_they_spell_one():
    assert to_micros([20240301101530123]).tolist() == [(MIDNIGHT + 36_930) * 10**6 + 123_000]
    assert to_micros([5, 20240301, 20241301]).tolist() == [5e6, MIDNIGHT * 1e6, 20241301e6]
    assert to_micros([20240301], "epoch").tolist() == [20240301e6]


def test_fractions_are_exact_and_small_numbers_are_seconds():
    assert to_micros([1709251200.123456, 0, -1]).tolist() == [1709251200123456, 0, -(10**6)]


def test_nulls_are_no_time():
    nulls = [None, "", float("nan"), pd.NaT, pd.NA, np.datetime64("NaT")]
    assert to_micros(nulls).tolist() == [NO_TIME] * len(nulls)


@pytest.mark.parametrize(
    ("value", "layout"),
    [("01/03/2024", "%d/%m/%Y"), (20240301, "%Y%m%d"), ("45352", "excel"), (MIDNIGHT, "epoch")],
)
def test_a_format(value, layout):
    assert to_micros([value], layout).tolist() == [MIDNIGHT * 10**6]


def test_day_and_month_are_never_guessed_from_one_value():
    with pytest.raises(InputError, match=r"--time-format.*%d/%m/%Y.*%m/%d/%Y"):
        to_micros(["01/03/2024"])


@pytest.mark.parametrize(
    "value",
    [
        "noon",
        20240230,
        "01032024",
        "2024-03-01T10:00[Mars/Base]",
        "2024-13-01",
        True,
        [],
        float("inf"),
        1e300,
        10**20,
    ],
)
def test_what_is_no_time_is_refused(value):
    with pytest.raises(InputError, match="the time"):
        to_micros([value])


@pytest.mark.parametrize("layout", ["dd/mm/yyyy", "%Q", "%d %d"])
def test_a_wrong_format_is_refused_at_once(layout):
    with pytest.raises(InputError, match="--time-format"):
        MappingSettings(time_format=layout)
