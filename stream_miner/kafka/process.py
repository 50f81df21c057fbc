"""What our commands change for their whole process. A library user's process is left alone."""

import logging
import resource
import time
from contextlib import suppress
from functools import cache

from aiokafka.errors import KafkaError

_REPEAT_SECONDS = 10
_RETRYING = ("cluster", "consumer.fetcher", "consumer.group_coordinator", "producer.sender")
_ENOUGH_FILES = 10_240  # macOS refuses more


@cache
def prepare_process() -> None:
    """Allow more open files, and keep aiokafka's retries from flooding the log."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _ENOUGH_FILES if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    # A command that sets up no logging prints our one message, without aiokafka's retries.
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    for name in _RETRYING:
        logging.getLogger(f"aiokafka.{name}").addFilter(RepeatFilter())
    logging.getLogger("asyncio").addFilter(_is_not_an_abandoned_request)


class RepeatFilter(logging.Filter):
    """Lets each warning through once in ten seconds.

    While a broker is down, aiokafka logs every retry: a hundred lines a second.
    """

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[int, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now = time.monotonic()
        if record.levelno >= logging.WARNING:
            if now < self._quiet_until.get(record.lineno, now):
                return False
            self._quiet_until[record.lineno] = now + _REPEAT_SECONDS
        return True


def _is_not_an_abandoned_request(record: logging.LogRecord) -> bool:
    """A call that passed its deadline can leave a request behind, to fail with nobody waiting."""
    error = record.exc_info[1] if record.exc_info else None
    return not (isinstance(error, KafkaError) and "never retrieved" in record.getMessage())
