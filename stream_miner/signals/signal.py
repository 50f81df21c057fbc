"""What a signal says. The library returns these, and they are published as they are."""

from typing import Annotated, Literal

import msgspec

FORMAT = 1

Reason = Literal["recovered", "accepted", "dropped"]
_Natural = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_Rate = Annotated[float, msgspec.Meta(ge=0, le=1)]


class EvidencePoint(msgspec.Struct, frozen=True, gc=False):
    """`count` and `of`, as in a signal, for the stretch of baskets that ends here."""

    seq: _Natural
    time: str | None
    count: _Natural
    of: _Natural


class Signal(msgspec.Struct, frozen=True, kw_only=True):
    """A combination of items has risen (`firing`), or no longer has (`resolved`).

    With a target, `of` recent baskets hold the items, and `count` of those hold the target too.
    Without one, there are `of` recent baskets, and `count` of them hold the items.
    """

    id: str
    key: str
    state: Literal["firing", "resolved"]
    items: tuple[str, ...]  # sorted. Empty if the target's rate has risen in the whole key
    target: str | None
    seq: _Natural
    time: str | None
    since: str | None  # the time at which it fired
    count: _Natural
    of: _Natural
    rate: _Rate
    baseline_rate: _Rate
    score: float
    reason: Reason | None = None  # why it is resolved
    evidence: tuple[EvidencePoint, ...] = ()  # oldest first
    format: int = FORMAT
