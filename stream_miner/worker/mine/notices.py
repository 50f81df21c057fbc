"""What a partition says in the log about its keys, without flooding it."""

import logging
import math
import time
from collections import Counter
from collections.abc import Mapping

QUIET_SECONDS = 60.0  # between two lines of one kind
_NAMED = 5
_MOST_REMEMBERED = 1000

log = logging.getLogger(__name__)


class Notice:
    """One kind of line. The first comes at once, and each later one sums up the time between."""

    def __init__(self, level: int, text: str) -> None:
        """`text` may use %(count)d and %(keys)s."""
        self._level, self._text = level, text
        self._by_key: Counter[str] = Counter()
        self._count = 0
        self._logged = -math.inf

    def add(self, counts: Mapping[str, int]) -> None:
        self._count += sum(counts.values())
        self._by_key.update(counts)
        if len(self._by_key) > _MOST_REMEMBERED:
            self._by_key = Counter(dict(self._by_key.most_common(_MOST_REMEMBERED // 2)))
        self.flush()

    def flush(self) -> None:
        if self._count and time.monotonic() - self._logged >= QUIET_SECONDS:
            keys = ", ".join(repr(key) for key, _ in self._by_key.most_common(_NAMED))
            keys += " and others" if len(self._by_key) > _NAMED else ""
            log.log(self._level, self._text, {"count": self._count, "keys": keys})
            self._by_key, self._count, self._logged = Counter(), 0, time.monotonic()


class Notices:
    def __init__(self) -> None:
        self.late = Notice(
            logging.WARNING,
            "dropped %(count)d late events of %(keys)s: each is a whole --window older than its "
            "key's newest event. Check --time and the producers' clocks, or widen --window",
        )
        self.too_many_keys = Notice(
            logging.WARNING,
            "sent %(count)d events of the new keys %(keys)s to the dead letters, since their "
            "partition has --max-keys keys. If each event has a key of its own, choose another "
            "with --key. Else set --key-ttl or raise --max-keys, then send the letters again",
        )
        self.window_full = Notice(
            logging.WARNING,
            "sent %(count)d events of %(keys)s to the dead letters, since the window is full. "
            "Raise --max-window-size or shorten --window, with a higher --revision",
        )
        self.outgrown = Notice(
            logging.WARNING,
            "a basket of %(keys)s does not count, since it has grown past --max-items or would "
            "not fit in a message. Check that --basket is a value that few events share",
        )
        self.limited = Notice(
            logging.INFO,
            "the table of %(keys)s is limited: its min_count has risen to fit --max-itemsets "
            "and --max-table-size",
        )

    def flush(self) -> None:
        for notice in vars(self).values():
            notice.flush()


class SlowKeyLog:
    """Names a slow key once, and again when it has stayed quick for a while."""

    def __init__(self) -> None:
        self._quick_since: dict[str, float] = {}  # infinite while the key is slow

    def slow(self, key: str) -> None:
        if key not in self._quick_since:
            log.warning(
                "the key %r is slow, and is now mined in the background. If its table lags, "
                "raise --min-support or --slide, or lower --max-itemsets",
                key,
            )
        self._quick_since[key] = math.inf

    def quick(self, key: str) -> None:
        if key in self._quick_since:
            self._quick_since[key] = time.monotonic()

    def flush(self) -> None:
        for key, since in list(self._quick_since.items()):
            if time.monotonic() - since >= QUIET_SECONDS:
                log.info("the key %r is no longer slow", key)
                del self._quick_since[key]
