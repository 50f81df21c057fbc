"""The one way in for baskets, whether they are new or a restore reads them again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Longs
from stream_miner.window.store.policy import ADMITTED
from stream_miner.window.windows import Intake, Windows
from stream_miner.worker.mine.arrivals import Arrivals
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.redating import times_on_arrival
from stream_miner.worker.mine.relabelling import relabelled, rows_to_keep
from stream_miner.worker.mine.state import TICK, PartitionState
from stream_miner.worker.outputs.dead_letters import refusals


class TakenIn(NamedTuple):
    keys: list[str]
    new_keys: list[str]


def take_in(state: PartitionState, arrivals: Arrivals, mined: Mined | None, now: float) -> TakenIn:
    """Queue each basket in its key's window.

    If `mined` is given, this also looks for signals and reports the baskets that are dropped. A
    restore passes None, since that was done when the baskets first came.
    """
    state.last_arrival = max(state.last_arrival, int(arrivals.routed_at.max()))
    taken = TakenIn([], [])
    for windows, own in _by_windows(state, arrivals):
        if (kept := rows_to_keep(own.baskets, windows.settings)) is not None:
            own = own.take(kept)
        if len(own.baskets):
            keys, new_keys = _append(state, windows, own, mined, now)
            taken.keys.extend(keys)
            taken.new_keys.extend(new_keys)
    return taken


def _by_windows(state: PartitionState, arrivals: Arrivals) -> Iterator[tuple[Windows, Arrivals]]:
    if not state.retired:
        yield state.windows, arrivals
        return
    homes = list(map(state.windows_of, arrivals.baskets.keys.to_list()))
    for windows in dict.fromkeys(homes):
        held = np.array([home is windows for home in homes])
        yield windows, arrivals.take(np.flatnonzero(held[arrivals.baskets.key_numbers]))


def _append(
    state: PartitionState, windows: Windows, arrivals: Arrivals, mined: Mined | None, now: float
) -> TakenIn:
    baskets, schedule = arrivals.baskets, state.schedule
    times = times_on_arrival(arrivals, windows.settings)
    if times is not baskets.times:
        if mined:
            mined.retimed += int(np.count_nonzero(times != baskets.times))
        baskets = replace(baskets, times=times)
    fitted = relabelled(baskets, windows.settings)
    intake, keys = windows.append(fitted), windows.keys_of(baskets)
    if mined:
        state.signals.look(windows, fitted, intake, keys)

    rows, clock, new_keys = schedule.rows(keys), state.clock + TICK, []
    if len(unknown := np.flatnonzero(rows < 0)):
        new_keys = [keys[number] for number in unknown.tolist() if keys[number] in windows]
        schedule.add(new_keys, restated=max(now, state.restate_before), seen=clock)
        rows = schedule.rows(keys)

    # A basket that is late or refused leaves no trace, so it does not keep its key from expiring.
    taken = baskets.key_numbers
    if intake.verdicts.any():
        taken = taken[intake.verdicts == ADMITTED]
    counts = np.bincount(taken, minlength=len(keys))
    schedule.received(rows[counts > 0], counts[counts > 0], int(arrivals.offsets.min()), now, clock)
    if mined:
        mined.taken += len(taken)
        report_dropped(state, windows, baskets, intake, arrivals.offsets, mined)
    return TakenIn(keys, new_keys)


def report_dropped(
    state: PartitionState,
    windows: Windows,
    baskets: Baskets,
    intake: Intake,
    offsets: Longs,
    mined: Mined,
) -> None:
    mined.late += intake.late
    state.notices.late.add(intake.late_by_key)
    if intake.refused:
        keys = baskets.keys.to_list()
        mined.dead_letters += refusals(baskets, intake.refused, offsets.tolist(), windows)
        numbers = baskets.key_numbers[list(intake.refused)].tolist()
        refused = Counter(keys[number] for number in numbers).items()
        state.notices.window_full.add({key: count for key, count in refused if key in windows})
        state.notices.too_many_keys.add({key: n for key, n in refused if key not in windows})
