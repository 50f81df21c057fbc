"""Why an event reaches no window. Dead letters and metrics name these reasons."""

from typing import Literal, get_args

Reason = Literal[
    # Found by the decoder.
    "no_value",
    "bad_json",
    "bad_avro",
    "bad_protobuf",
    "unknown_schema",
    "bad_schema",
    # Found by the mapping.
    "bad_expression",
    "bad_key",
    "no_items",
    "bad_items",
    "no_basket",
    "bad_basket",
    "no_id",
    "bad_id",
    "no_time",
    "bad_time",
    "future_time",
    # Found by the worker.
    "too_large",
    "too_many_keys",
    "window_full",
]
REASONS: tuple[Reason, ...] = get_args(Reason)

# These are found after routing, so their dead letters hold the mapped event and not the record.
AFTER_MAPPING: tuple[Reason, ...] = ("too_many_keys", "window_full")

HEADER_PREFIX = "stream-miner-"  # of the headers that say why a dead letter was refused
REPLAYED = (HEADER_PREFIX + "replayed", b"true")  # on a dead letter that was sent again

# These events get no dead letter: nothing is wrong with them, or a second try would end the same.
LEFT_OUT = ("filtered", "skipped", "tombstone", "late")
