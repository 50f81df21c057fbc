"""Shortens the first ever run of a command that steps windows and prints their messages."""

import numpy as np

from stream_miner.events.messages import encode
from stream_miner.jit.side_process import compile_on_the_side
from stream_miner.settings.window import WindowSettings
from stream_miner.window import commands
from stream_miner.window.changes import Changes
from stream_miner.window.search.change_log import REPORT


def prepare_to_step(settings: WindowSettings) -> None:
    """Another process compiles the search. This one meanwhile compiles what follows a step."""
    compile_on_the_side(commands.step, with_optionals=settings.grouped)
    encode(Changes.of_reports(np.zeros(0, REPORT), []), settings=settings)
