"""A plan lays the windows of one or more steps side by side, for one search to cover them all.

Step 0 is the window as it stands. Each column stays throughout, or leaves or arrives at one step.
"""

from typing import Annotated

import numpy as np

from stream_miner.jit.bits import clear_bit, has_bit, set_bit, words_for
from stream_miner.jit.dialect import Longs, Records, Words, copy, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.window.store.parameters import Parameters, base_count
from stream_miner.window.store.policy import NOBODY, leaving_column
from stream_miner.window.store.state import KeyWindow, Summary

NEVER = 2**31 - 1

STEP = np.dtype(
    [
        ("end", np.int64),  # column
        ("min_count", np.int64),
        ("next_move", np.int64),  # the next step at which min_count changes, or NEVER
        # The search fills in how much the table grows at this step, in itemsets and in bytes,
        ("closed", np.int64),
        ("table_bytes", np.int64),
        # and how much the table at the plan's lowest count does.
        ("closed_below", np.int64),
        ("bytes_below", np.int64),
    ]
)
# A column that leaves or arrives. `run_end` is the position after the last one of its step.
MOVE = np.dtype([("column", np.int32), ("step", np.int32), ("run_end", np.int32)])


@struct
class Plan:
    steps: Annotated[Records, STEP]
    leaving: Annotated[Records, MOVE]  # by step
    arriving: Annotated[Records, MOVE]
    staying: Words  # a mask over the table's columns
    stays: int
    lowest: int  # of the counts that matter at any step
    highest: int


@subroutine
def _blank_plan(window: KeyWindow, summary: Summary, steps: int, end: int) -> Plan:
    table = window.table
    plan = Plan()
    plan.steps = np.zeros(steps + 1, STEP)
    plan.leaving = np.empty(min(summary.size, _most_departures(window, end)), MOVE)
    plan.arriving = np.empty(end - table.taken, MOVE)
    plan.staying = np.empty(words_for(end), np.uint64)
    copy(plan.staying, table.live, len(plan.staying))
    plan.stays = summary.size
    plan.steps[0].end, plan.steps[-1].end = table.taken, end
    return plan


@inline
def _most_departures(window: KeyWindow, end: int) -> int:
    """At most so many columns leave if those before `end` arrive, in either kind of window."""
    return max(
        end - window.table.taken, (window.departures.scheduled - window.departures.departed) // 2
    )


@subroutine
def plan_listing(window: KeyWindow, summary: Summary, min_count: int) -> Plan:
    """One step in which no column moves and the count falls from infinity, to list a table."""
    plan = _blank_plan(window, summary, 1, window.table.taken)
    plan.leaving = plan.leaving[:0]
    plan.steps[0].min_count = plan.highest = NEVER
    plan.steps[0].next_move = 1
    plan.steps[1].min_count = plan.lowest = min_count
    plan.steps[1].next_move = NEVER
    return plan


@subroutine
def plan_steps(window: KeyWindow, summary: Summary, parameters: Parameters, seqs: Longs) -> Plan:
    """Plan as many as one search can cover, perhaps none, of the steps that end at these seqs.

    A limited window is taken to keep its count. The search then also watches the count below,
    which tells whether that was right.
    """
    table = window.table
    plan = _blank_plan(window, summary, len(seqs), seqs[-1] - table.base)
    plan.steps[0].min_count = summary.min_count
    planned = departed = left = arrived = 0
    for seq in seqs:
        start, end = plan.steps[planned].end, seq - table.base
        # A column can have only one step, so an earlier step's arrival may not leave in this one.
        due, arrival_leaves = departed, False
        while leaving_column(window, parameters, due, end) != NOBODY:
            arrival_leaves |= table.taken <= leaving_column(window, parameters, due, end) < start
            due += 1
        min_count = base_count(parameters, summary.size + end - table.taken - due)
        if arrival_leaves or (summary.limited and min_count >= summary.min_count):
            break
        planned += 1
        plan.steps[planned].end = end
        plan.steps[planned].min_count = summary.min_count if summary.limited else min_count
        for nth in range(departed, due):
            column = leaving_column(window, parameters, nth, end)
            if column < table.taken:
                clear_bit(plan.staying, column)
                _note_move(plan.leaving, left, column, planned)
                left += 1
            else:  # comes and goes within the step: marked here, so that it is passed over below
                set_bit(plan.staying, column)
        departed = due
        for column in range(start, end):
            if not has_bit(plan.staying, column):
                _note_move(plan.arriving, arrived, column, planned)
                arrived += 1
            clear_bit(plan.staying, column)

    plan.steps = plan.steps[: planned + 1]
    plan.leaving, plan.arriving = plan.leaving[:left], plan.arriving[:arrived]
    plan.stays -= left
    mark_runs(plan.leaving)
    mark_runs(plan.arriving)
    _mark_thresholds(plan)
    plan.lowest -= summary.limited
    return plan


@inline
def _note_move(moves: Records, position: int, column: int, step: int) -> None:
    moves[position].column = column
    moves[position].step = step


@inline
def mark_runs(moves: Records) -> None:
    run_end = len(moves)
    for position in range(len(moves) - 1, -1, -1):
        moves[position].run_end = run_end
        if moves[position].step != moves[position - 1].step:
            run_end = position


@inline
def _mark_thresholds(plan: Plan) -> None:
    next_move = plan.lowest = NEVER
    for step in range(len(plan.steps) - 1, -1, -1):
        min_count = plan.steps[step].min_count
        plan.steps[step].next_move = next_move
        plan.lowest, plan.highest = min(plan.lowest, min_count), max(plan.highest, min_count)
        if min_count != plan.steps[step - 1].min_count:
            next_move = step
