"""What the fork server does once, so that each worker forked from it starts at once."""

import tests.faults.launcher  # noqa: F401
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.worker.process import warm_up

warm_up(MappingSettings(), WindowSettings())
warm_up(MappingSettings(), WindowSettings(basket="order"))
