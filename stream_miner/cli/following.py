"""Finds the topic that `view` and `tail` follow."""

from dataclasses import replace
from typing import TypeVar

from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.view import FollowSettings

F = TypeVar("F", bound=FollowSettings)


async def with_output(settings: F, kafka: KafkaSettings) -> F:
    """Without --output, it is the one that the app has stored."""
    if settings.output:
        return settings
    from stream_miner.tools.operating.stored_app import output_of

    return replace(settings, output=await output_of(kafka))
