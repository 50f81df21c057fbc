"""Runs what the long-running commands run as they start, so that numba caches their kernels."""

import tempfile

from batch.worker import warming as batch
from batch.worker.suggesting import SuggestionsWanted
from stream_miner.decoding.choosing import compile_kernels
from stream_miner.files.reading import read_all
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.view.web import server as view
from stream_miner.worker import warming as worker
from stream_miner.worker.rows_topic import warm_up_rows

worker.warm_up(MappingSettings(), WindowSettings(), signals=True)
worker.warm_up(MappingSettings(items="lines[].sku"), WindowSettings(window="1h", containing=["a"]))
worker.warm_up(MappingSettings(), WindowSettings(basket="order", id="line"), signals=True)
warm_up_rows()
compile_kernels(DecodingSettings(value_schema="any.avsc"))
batch.warm_up(ResultSettings(consequent=["a"]), SuggestionsWanted("any", 20))
view.warm_up()
with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as events:  # as `produce` reads them
    print('{"key": "k", "items": ["a"], "time": 0}', file=events, flush=True)
    read_all(events.name, FileSettings())
