"""The mapper takes any decoder. This one reads `shop:item item`."""

import numpy as np
import pytest

from stream_miner.decoding.decoder import DecoderUnavailableError
from stream_miner.decoding.records import Documents, Event
from stream_miner.kafka.runtime.transaction import fatal_error
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker.route.router import Router
from tests.reading import rows

SETTINGS = MappingSettings(key="shop", items="lines[].sku", where="shop != 'test'")


class WordsDecoder:
    available = True

    def with_keys(self):
        return self

    def narrowed(self, shape):
        return None

    def scan(self, columns, plan):
        return None

    def decode(self, records):
        if not self.available:
            raise DecoderUnavailableError("the registry does not answer")
        batch = Documents([None] * len(records), records, np.arange(len(records)), {})
        for event, record in enumerate(records):
            if record.value:
                shop, words = record.value.decode().split(":")
                lines = [{"sku": word} for word in words.split()]
                batch.documents[event] = {"shop": shop, "lines": lines}
            else:
                batch.reject(event, "no_value", "the record has no value")
        return batch


def test_a_mapping_applies_to_another_format_as_to_json():
    records = [Event(None, value) for value in (b"s:a b", None, b"test:a", b"", b"t:c")]
    records.append(Event(b"u", b'{"items": ["d"]}', -1, [("stream-miner-reason", b"window_full")]))
    mapped = Mapper(SETTINGS, decoder=WordsDecoder()).map(records)
    assert rows(mapped.baskets) == [("s", None, ["a", "b"]), ("t", None, ["c"]), ("u", None, ["d"])]
    assert (mapped.tombstones, mapped.filtered, len(mapped.rejects)) == (1, 1, 1)


def test_an_outage_is_neither_a_dead_letter_nor_an_exit():
    decoder, records = WordsDecoder(), [Event(None, b"s:a b")]
    router = Router(SETTINGS, 1000, 1, decoder)
    decoder.available = False
    with pytest.raises(DecoderUnavailableError) as raised:
        router.route([records])
    assert fatal_error(raised.value) is None
    decoder.available = True
    assert router.route([records]).baskets.to_lists() == [["a", "b"]]
