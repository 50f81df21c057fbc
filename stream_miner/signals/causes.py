"""Finds the best name for the strongest rise of a search, and decides whether it is a signal."""

from stream_miner.jit.dialect import hot, subroutine
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.signals.beam import Candidate
from stream_miner.signals.false_alarms import (
    dispersion_of,
    is_burst,
    is_retry_storm,
    is_shift_of_mix,
)
from stream_miner.signals.look import (
    EVERY_BASKET,
    GROUP,
    HITS,
    SPARE,
    UNEXPLAINED,
    Look,
    bar_for,
    count_recent,
    explain,
    remove,
    select,
    set_holders,
    tally_within,
    with_lent_past,
)
from stream_miner.signals.statistics import BAR, fit_of
from stream_miner.signals.timeline import timeline_of

_MOST_COVERED = 0.75  # of a group. Two parts that cover more are one cause, unevenly spread
# The lead in fit that a name needs over all others at its bar. It falls to zero at three bars.
_LEAD = 3.0


@subroutine
def cause_of(look: Look, strongest: int) -> int:
    """The candidate that best names the rise of the `strongest` one, which may be that one.

    Returns ABSENT if the rise is no signal, after explaining the baskets that made it seem one.
    """
    strength = look.candidates[strongest].score / bar_for(look, look.candidates[strongest].length)
    rival = _best_rival(look, look.candidates[strongest], 0.0, BAR)
    number = strongest if rival == ABSENT else rival
    return number if _is_signal(look, look.candidates[number], strength) else ABSENT


@subroutine
def _is_signal(look: Look, candidate: Candidate, strength: float) -> bool:
    """`strength` is the rise's score divided by its bar."""
    if look.parameters.targeted and _has_two_causes(look, candidate):
        return False
    select(look, UNEXPLAINED, candidate.rows, candidate.length)
    tally = with_lent_past(look, tally_within(look, EVERY_BASKET))
    set_holders(look, SPARE, UNEXPLAINED, candidate.rows, candidate.length)
    if is_retry_storm(look, tally, SPARE):
        return False
    if look.parameters.targeted and is_shift_of_mix(look, tally, candidate.score / strength):
        return False
    hits, of = timeline_of(look, HITS), timeline_of(look, GROUP)
    if is_burst(look, tally, candidate.score, hits, of):
        return False
    # While another name fits nearly as well, a later look will tell them apart.
    lead = _LEAD * (3 - strength) / 2 if look.parameters.targeted else 0.0
    if strength < dispersion_of(hits, of) or _best_rival(look, candidate, lead, 1.0) != ABSENT:
        explain(look, candidate.rows, candidate.length)
        return False
    return True


@hot
def _has_two_causes(look: Look, whole: Candidate) -> bool:
    """Whether two parts of the group fit better than all of it, as in two incidents at once.

    The weaker part is then explained for this look, which leaves the other to be found alone.
    """
    first = ABSENT
    select(look, UNEXPLAINED, whole.rows, whole.length)
    for number, part in enumerate(look.candidates[: look.found]):
        is_better = first == ABSENT or part.fit > look.candidates[first].fit
        if is_better and part.score > 0 and _is_part(look, part, whole):
            first = number
    if first == ABSENT:
        return False
    one, second, best_fit = look.candidates[first], ABSENT, whole.fit - look.candidates[first].fit
    set_holders(look, SPARE, UNEXPLAINED, one.rows, one.length)
    remove(look, GROUP, SPARE)
    remove(look, HITS, SPARE)
    for number, part in enumerate(look.candidates[: look.found]):
        if part.score > 0 and part.fit > best_fit:
            set_holders(look, SPARE, GROUP, part.rows, part.length)
            rest = tally_within(look, SPARE)
            fit = fit_of(rest, look.overall_rate) - look.name_cost * part.length
            if fit > max(best_fit, 0.0) and one.of + rest.of < _MOST_COVERED * whole.of:
                second, best_fit = number, fit
    if second != ABSENT:
        explain(look, look.candidates[second].rows, look.candidates[second].length)
    return second != ABSENT


@hot
def _is_part(look: Look, part: Candidate, whole: Candidate) -> bool:
    """Whether `part` is much smaller than `whole`, which is selected, and its hits are in it."""
    if part.of >= _MOST_COVERED * whole.of or 4 * part.hits < whole.hits:
        return False
    set_holders(look, SPARE, HITS, part.rows, part.length)
    return bool(count_recent(look, SPARE) == part.hits)


@hot
def _best_rival(look: Look, candidate: Candidate, lead: float, least_score: float) -> int:
    """The best-fitting other candidate that holds at least half of this one's hits.

    Returns ABSENT if none has `least_score` and a fit above this one's less `lead`.
    """
    select(look, UNEXPLAINED, candidate.rows, candidate.length)
    best, best_fit = ABSENT, candidate.fit - lead
    for number, rival in enumerate(look.candidates[: look.found]):
        differs = rival.hits != candidate.hits or rival.of != candidate.of
        if differs and rival.fit > best_fit and rival.score >= least_score:
            set_holders(look, SPARE, HITS, rival.rows, rival.length)
            if 2 * count_recent(look, SPARE) >= candidate.hits:
                best, best_fit = number, rival.fit
    return best
