"""Short ways to run a decoder, and a mapping on it."""

import numpy as np

from stream_miner.decoding.choosing import decoder_for
from stream_miner.decoding.records import Event
from stream_miner.kafka.record_batches import RecordBatches
from stream_miner.mapping.mapper import Mapper
from stream_miner.mapping.times import spell_times
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.mapping import MappingSettings
from tests.decoding.orders import skus
from tests.reading import outcome


class _BothWays(Mapper):
    """Also maps the records as a whole batch, which is scanned, and expects the same."""

    def map(self, records, numbering=None):
        mapped = super().map(records, numbering)
        assert outcome(super().map(RecordBatches.of(records))) == outcome(mapped)
        return mapped


def mapper(decoding, once=True, **mapping):
    settings = MappingSettings(**{"items": "lines[].sku", **mapping})
    return _BothWays(settings, decoder=decoder_for(DecodingSettings(**decoding), once))


def events(values):
    return [Event(None, value) for value in values]


def expected_rows(orders):
    times = spell_times(np.array([order["time"] * 1000 for order in orders]))
    return [(each["store"], time, skus(each)) for each, time in zip(orders, times, strict=True)]


def reasons(mapped):
    return {reject.record: reject.reason for reject in mapped.rejects}


def damaged(rng, body):
    """One of the ways in which bytes go wrong."""
    at = rng.randrange(len(body) + 1)
    huge = b"\xfe" + b"\xff" * rng.randrange(2, 11) + b"\x01"
    patch = rng.choice([b"", rng.randbytes(1), rng.randbytes(1), rng.randbytes(5), huge, body])
    return body[:at] + patch + body[at + rng.choice([0, 1, 1, 1, 4, len(body)]) :]
