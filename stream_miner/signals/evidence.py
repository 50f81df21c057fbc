"""Keeps a watch's points of evidence: the counts over time that its messages carry."""

from stream_miner.jit.dialect import hot, subroutine
from stream_miner.signals.look import EVERY_BASKET, GROUP, HITS, Look
from stream_miner.signals.timeline import OLD_SLICES, SLICES, newest_times, timeline_of
from stream_miner.signals.watches import MOST_POINTS, Watch


@subroutine
def add_window_points(look: Look, watch: Watch) -> None:
    """Add points that cover the whole window, for the selected group."""
    hits, of = timeline_of(look, HITS), timeline_of(look, GROUP)
    sizes, times = timeline_of(look, EVERY_BASKET), newest_times(look)
    later, own_hits, own_of, own_size = look.recent + look.old, 0, 0, 0
    for number in range(SLICES):
        own_hits, own_of = own_hits + hits[number], own_of + of[number]
        own_size, later = own_size + sizes[number], later - sizes[number]
        if own_size and (number + 1) % (2 if number < OLD_SLICES else 4) == 0:
            add_point(watch, max(watch.seq - later, 0), times[number], own_hits, own_of)
            own_hits = own_of = own_size = 0


@hot
def add_point(watch: Watch, seq: int, time: int, hits: int, of: int) -> None:
    """Append a point. If there are then too many, merge the two neighbours that span the least."""
    seqs, times, at = watch.point_seq, watch.point_time, watch.points
    seqs[at], times[at], watch.point_hits[at], watch.point_of[at] = seq, time, hits, of
    if at < MOST_POINTS:
        watch.points += 1
        return
    first = 1
    for number in range(2, at):
        if seqs[number + 1] - seqs[number - 1] < seqs[first + 1] - seqs[first - 1]:
            first = number
    watch.point_hits[first + 1] += watch.point_hits[first]
    watch.point_of[first + 1] += watch.point_of[first]
    for column in (seqs, times, watch.point_hits, watch.point_of):
        for number in range(first, at):
            column[number] = column[number + 1]
