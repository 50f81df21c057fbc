"""What the messages have not told the view about a table."""

from typing import NamedTuple

from stream_miner.events.message_schema import Filters


class Gaps(NamedTuple):
    incomplete: bool  # some of the published rows were never seen
    filters: Filters | None  # None: no message has stated them
    stale: bool  # a row's count may have changed since it was published

    @property
    def cause(self) -> str | None:
        """Why some numbers cannot be derived from the rows. None if all of them can."""
        if self == NO_GAPS:
            return None
        causes = ["the table is incomplete until its next reset"] if self.incomplete else []
        if self.filters is None:
            causes.append("no message has stated the worker's filters")
        elif flags := _flags(self.filters):
            causes.append(f"the worker has {' and '.join(flags)}")
        return ", and ".join(causes) or None


NO_GAPS = Gaps(incomplete=False, filters=Filters(), stale=False)


def _flags(filters: Filters) -> list[str]:
    in_force = {
        f"--min-length {filters.min_length}": filters.min_length > 1,
        "--containing": bool(filters.containing),
        "--no-updates": filters.no_updates,
    }
    return [flag for flag, given in in_force.items() if given]
