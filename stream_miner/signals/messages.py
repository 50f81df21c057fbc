"""Makes a `Signal` of the kernel's record of one."""

from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.jit.dialect import Longs
from stream_miner.signals.signal import EvidencePoint, Reason, Signal
from stream_miner.signals.watches import Watch


def firing_signal(key: str, items: list[str], target: str | None, watch: Watch) -> Signal:
    measured, sorted_items = _measurements(watch), tuple(sorted(items))
    identity = msgspec.json.encode([key, sorted_items, target, measured["seq"], measured["time"]])
    return Signal(
        id=blake2b(identity, digest_size=8).hexdigest(),
        key=key,
        state="firing",
        items=sorted_items,
        target=target,
        since=measured["time"],
        baseline_rate=_rounded(watch["old_rate"]),
        **measured,
    )


def resolved_signal(firing: Signal, watch: Watch, reason: Reason) -> Signal:
    return msgspec.structs.replace(firing, state="resolved", reason=reason, **_measurements(watch))


def _measurements(watch: Watch) -> dict[str, Any]:
    points, hits, of = watch["points"], int(watch["hits"]), int(watch["of"])
    *times, time = _iso_times(np.append(watch["point_time"][:points], watch["time"]))
    seqs, counts, sizes = (watch[f"point_{name}"].tolist() for name in ("seq", "hits", "of"))
    return {
        "seq": int(watch["seq"]),
        "time": time,
        "count": hits,
        "of": of,
        "rate": _rounded(hits / of) if of else 0.0,
        "score": round(float(watch["score"]), 1),
        "evidence": tuple(map(EvidencePoint, seqs, times, counts, sizes)),
    }


def _iso_times(micros: Longs) -> list[str | None]:
    """Format times as change messages do."""
    texts = np.datetime_as_string(micros.astype("datetime64[us]"), "ms", "UTC").tolist()
    return [None if time == NO_TIME else text for time, text in zip(micros, texts, strict=True)]


def _rounded(rate: float) -> float:
    return float(f"{rate:.3g}")
