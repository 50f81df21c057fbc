"""The rows that `dead-letters` prints."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from typing import Any, get_args

from stream_miner.events.progress import REPLAY_NAME, ReplayProgress
from stream_miner.tools.operating.letters import Letter, State, read_letters
from stream_miner.tools.operating.stored_app import StoredApp
from stream_miner.tools.operating.times import spell_timestamp

_EXAMPLE = ("refused_at", "detail", "key", "value")
REASON_COLUMNS = ("reason", "letters", *get_args(State), *_EXAMPLE)
LETTER_COLUMNS = ("state", "topic", "partition", "offset", *_EXAMPLE)

_SHOWN_BYTES = 200

Row = tuple[Any, ...]


async def reason_rows(app: StoredApp) -> list[Row]:
    """A row for each reason, the commonest first, with its newest letter as an example."""
    states: defaultdict[str, Counter[State]] = defaultdict(Counter)
    newest, progress = {}, _progress_of(app)
    async for letter in read_letters(app):
        states[letter.reason][letter.state(app, progress)] += 1
        newest[letter.reason] = letter
    return [
        (reason, counts.total(), *(counts[s] for s in get_args(State)), *_example(newest[reason]))
        for reason, counts in sorted(states.items(), key=lambda each: -each[1].total())
    ]


async def letter_rows(app: StoredApp, reason: str) -> AsyncIterator[Row]:
    progress = _progress_of(app)
    async for letter in read_letters(app):
        if letter.reason == reason:
            yield letter.state(app, progress), *letter.origin, *_example(letter)


def _progress_of(app: StoredApp) -> ReplayProgress:
    stored = app.settings_records.get(REPLAY_NAME, ReplayProgress)
    return stored.record if stored else ReplayProgress()


def _example(letter: Letter) -> Row:
    event = letter.event
    return spell_timestamp(letter.timestamp), letter.detail, _text(event.key), _text(event.value)


def _text(raw: bytes | None) -> str | None:
    if raw is None:
        return None
    more = "..." if len(raw) > _SHOWN_BYTES else ""
    return raw[:_SHOWN_BYTES].decode(errors="backslashreplace") + more
