"""A signal in one line, for a terminal."""

from stream_miner.cli.main import printable
from stream_miner.events.signals import Signal


def in_words(signal: Signal) -> str:
    items = " + ".join(signal.items)
    subject = f"{signal.target} with {items or 'any items'}" if signal.target else items
    rates = f"{signal.rate:.1%} ({signal.count:,} of {signal.of:,})"
    figures = f"{rates}, usually {signal.baseline_rate:.1%}"
    outcome = {
        None: f"rose to {figures}",
        "recovered": f"is back to {figures}",
        "accepted": f"stays at {rates}, which is taken as normal",
        "dropped": "is no longer watched",
    }[signal.reason]
    return printable(f"{signal.key}: {subject} {outcome}")
