"""The Kafka addresses that do not answer this process, for the log and for a metric."""

import logging

_silent: dict[str, bool] = {}  # for each such address, whether it is in --brokers

log = logging.getLogger(__name__)


def note_silence(address: str, cause: str, *, configured: bool) -> None:
    if address not in _silent:
        origin = "in --brokers" if configured else "that the cluster advertises"
        log.warning("Kafka at %r, an address %s, does not answer: %s", address, origin, cause)
    _silent[address] = configured


def note_answer(address: str) -> None:
    if _silent.pop(address, None) is not None:
        log.info("Kafka at %r answers again", address)


def count_silent_brokers() -> int:
    """How many of the addresses in --brokers do not answer."""
    return sum(list(_silent.values()))
