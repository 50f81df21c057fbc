"""Finds the topics that `view` and `tail` follow."""

from dataclasses import replace
from typing import TypeVar

from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.view import OFF, FollowSettings, ViewSettings

F = TypeVar("F", bound=FollowSettings)


async def with_output(settings: F, kafka: KafkaSettings) -> F:
    """Without --output, it is the one that the app has stored."""
    if settings.output:
        return settings
    from stream_miner.tools.operating.stored_app import output_of

    return replace(settings, output=await output_of(kafka))


async def signals_topic_of(settings: ViewSettings, kafka: KafkaSettings) -> str:
    """Without --signals-topic, it is the app's, provided that the view shows that app's output."""
    if settings.signals_topic:
        return "" if settings.signals_topic == OFF else settings.signals_topic
    from stream_miner.tools.operating.stored_app import open_app

    async with open_app(kafka) as app:
        return app.config.signals.topic if app.config.output == settings.output else ""
