"""`stream-miner signals`."""

from functools import partial
from typing import Any

from stream_miner.cli.inputs import print_warning, read_chunks
from stream_miner.cli.options import Files, command
from stream_miner.settings.files import FileSettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.signals import SignalSettings, WindowOfSignals
from stream_miner.signals.signal import Signal

_COLUMNS = ("time", "seq", "key", "state", "count", "of", "rate", "baseline_rate", "score", "items")
# Signals are printed as they come, so these columns start with room for later ones.
_WIDTHS = {"seq": 7, "state": 8, "of": 5, "rate": 7, "score": 8}


@command
def signals(
    files: Files,
    settings: SignalSettings,
    window: WindowOfSignals,
    reading: FileSettings,
    output: OutputSettings,
) -> None:
    """Print each combination of items that becomes more common than chance allows in FILES.

    Each is printed once when it fires, and once when it resolves. With --target, it is the
    target's rate that has risen among the baskets that hold the items.

    A file may be - for standard input. Each key has its own window.
    """
    from stream_miner.cli.output import RowWriter, format_of, write_bytes
    from stream_miner.cli.progress import progress_bar
    from stream_miner.events.signals import encode
    from stream_miner.tools.signal_replay import SignalReplay

    run, form = SignalReplay(window, settings), format_of(output)
    columns = _COLUMNS if form == "table" else ("id", *_COLUMNS, "target", "since", "reason")
    rows = RowWriter(columns, output, _WIDTHS)
    with progress_bar("Looking") as progress:
        for found in run.over(partial(read_chunks, files, reading, span=window.span), progress):
            if form == "jsonl":
                write_bytes(encode(signal) + b"\n" for signal in found)
            elif form == "csv":
                rows.write([getattr(signal, name) for name in columns] for signal in found)
            else:
                rows.write(map(_readable, found))
    for note in run.notes():
        print_warning(note)


def _readable(signal: Signal) -> list[Any]:
    state = signal.state if signal.reason in (None, "recovered") else f"resolved ({signal.reason})"
    shown = {"state": state, "items": signal.items or "(all baskets)"}
    return [shown.get(name, getattr(signal, name)) for name in _COLUMNS]
