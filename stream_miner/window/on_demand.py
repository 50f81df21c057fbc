"""A program says with each call whether its events have basket values or ids, and not before.

So its window begins as a plain one, which costs least, and groups events once it is given some.
"""

from dataclasses import replace

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.errors import InputError
from stream_miner.settings.window import WindowSettings
from stream_miner.window.key_state import KeyState
from stream_miner.window.slots import lacks_time


def first_settings(labelled: WindowSettings) -> WindowSettings:
    """`labelled` are the settings for events that have both basket values and ids."""
    basket = labelled.basket if labelled.grouped_by_time else None
    return replace(labelled, basket=basket, id=None, delete_when=None)


def settings_for(batch: Baskets, now: WindowSettings, labelled: WindowSettings) -> WindowSettings:
    """The settings under which a window can take this batch: `now`, if those will do."""
    if batch.labels is None or now.id:
        return now
    if batch.labels["id_low"].any() or batch.labels["id_high"].any():
        return labelled
    return now if now.grouped else replace(labelled, id=None, delete_when=None)


def carried_over(state: KeyState, settings: WindowSettings) -> KeyState:
    """A state whose baskets can go on growing under these wider settings."""
    if not state.standing:
        return state
    if settings.basket_gap and len(state.standing.events):
        raise InputError("in sessions, give an id with every event from the first, or with none")
    return replace(state, standing=replace(state.standing, grouping=settings))


def for_spans(batch: Baskets) -> Baskets:
    """Sessions and periods group all events without a basket value, so give those the same one."""
    if NO_TIME in batch.times and lacks_time(batch).any():
        raise InputError("a session or a period needs a time for every event")
    if batch.labels is None:
        return batch
    labels = batch.labels.copy()
    labels["basket_low"] |= (labels["basket_low"] | labels["basket_high"]) == 0
    return replace(batch, labels=labels)
