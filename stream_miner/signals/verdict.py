"""Decides whether the best candidate of a search is a signal, and whether its name is sure."""

from stream_miner.jit.dialect import hot, subroutine
from stream_miner.signals.beam import Candidate, merit_of
from stream_miner.signals.doubts import dispersion_of, is_burst, is_retry_storm, is_shift_of_mix
from stream_miner.signals.look import (
    EVERY_BASKET,
    GROUP,
    HITS,
    SPARE,
    UNEXPLAINED,
    Look,
    explain,
    select,
    set_holders,
    shared_recent,
    tally_within,
    with_past,
)
from stream_miner.signals.statistics import bar_for
from stream_miner.signals.timeline import timeline_of

_LEAD = 2.0  # over any other name, at the bar. It falls to nothing at twice the bar


@subroutine
def is_signal(look: Look, candidate: Candidate) -> bool:
    """If it is none, some of its baskets are no longer among the unexplained ones."""
    select(look, UNEXPLAINED, candidate.rows, candidate.length)
    tally, bar = with_past(look, tally_within(look, EVERY_BASKET)), bar_for(candidate.length)
    set_holders(look, SPARE, UNEXPLAINED, candidate.rows, candidate.length)
    if is_retry_storm(look, tally):
        return False
    if look.parameters.targeted and is_shift_of_mix(look, tally, bar):
        return False
    hits, of = timeline_of(look, HITS), timeline_of(look, GROUP)
    if is_burst(look, tally, candidate.score, hits, of):
        return False
    if candidate.score < bar * dispersion_of(hits, of) or _has_close_rival(look, candidate):
        explain(look, candidate.rows, candidate.length)
        return False
    return True


@hot
def _has_close_rival(look: Look, candidate: Candidate) -> bool:
    """Whether other items explain the same hits nearly as well. A later look will tell."""
    lead = _LEAD * (2 - candidate.score / bar_for(candidate.length))
    for rival in look.candidates[: look.found]:
        differs = rival.hits != candidate.hits or rival.of != candidate.of
        if differs and merit_of(rival) > merit_of(candidate) - lead:
            set_holders(look, SPARE, HITS, rival.rows, rival.length)
            if 2 * shared_recent(look, SPARE, SPARE) >= candidate.hits:
                return True
    return False
