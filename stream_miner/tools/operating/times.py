"""Kafka's timestamps, as the reports give them."""

import time

import numpy as np

from stream_miner.mapping.times import spell_times


def spell_timestamp(millis: int | None) -> str | None:
    return None if millis is None else spell_times(np.array([millis * 1000]))[0]


def seconds_since(millis: int | None) -> int | None:
    return None if millis is None else max(0, round(time.time() - millis / 1000))
