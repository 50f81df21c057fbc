"""Mixes the expression that found a basket value or an id into its hash.

A revision can change --basket or --id while events that were mapped under the old one are still in
the log. Order 7 must then not be taken for customer 7. Salted hashes are stored in Kafka, so the
salt can never change.
"""

from functools import lru_cache
from hashlib import blake2b

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.jit.dialect import Records, Words, kernel_with_gil
from stream_miner.settings.grouping import GroupingSettings


def toggle_salt(baskets: Baskets, grouping: GroupingSettings) -> None:
    """Salt the labels in place, or take the salt out of them again."""
    if baskets.labels is not None:
        _xor(baskets.labels, _salt(grouping.basket), _salt(grouping.id))


@lru_cache(8)
def _salt(expression: str | None) -> Words:
    digest = blake2b((expression or "").encode(), digest_size=16).digest()
    return np.frombuffer(digest, "<u8").astype(np.uint64)


@kernel_with_gil
def _xor(labels: Records, basket_salt: Words, id_salt: Words) -> None:
    for label in labels:
        if label.basket_low | label.basket_high:
            label.basket_low ^= basket_salt[0]
            label.basket_high ^= basket_salt[1]
        if label.id_low | label.id_high:
            label.id_low ^= id_salt[0]
            label.id_high ^= id_salt[1]
