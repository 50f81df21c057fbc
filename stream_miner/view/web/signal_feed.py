"""Follows the app's signals topic, which a worker may switch on, off or over at any time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.clients import Forbidden
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.view.client.signal_follower import SignalFollower
from stream_miner.view.web.sources import Sources

LOOK_SECONDS = 15.0  # between looks for the topic, and between tries to read one that is denied
_IDLE_SECONDS = 0.1

FindTopic = Callable[[], Awaitable[str]]  # gives "" if there is none

log = logging.getLogger(__name__)


class SignalFeed:
    """Its troubles show with the signals, and never stop the view: the tables do not need them."""

    def __init__(self, kafka: KafkaSettings, sources: Sources, find_topic: FindTopic) -> None:
        self._kafka, self._sources, self._find_topic = kafka, sources, find_topic
        self._topic: str | None = None  # None until the first answer
        self._follower: SignalFollower | None = None
        self._failure: str | None = None
        sources.signals_trouble = self._trouble

    async def watch_topic(self) -> None:
        while True:
            try:
                self._topic = await self._find_topic()
            except Forbidden as error:  # a view with --output may have no access to the app
                log.debug("cannot look for the app's signals topic: %s", error)
                self._topic = self._topic or ""
                return
            except InputError:  # no worker has started the app, or it has been reset
                self._topic = self._topic or ""
            except (MinerError, TimeoutError) as error:
                log.debug("cannot look for the app's signals topic: %s", error)
            await asyncio.sleep(LOOK_SECONDS)

    async def follow(self) -> None:
        while True:
            self._follower = self._sources.signals = None
            if self._topic:
                await self._read(self._topic)
            else:
                self._failure = None
                await asyncio.sleep(_IDLE_SECONDS)

    async def _read(self, topic: str) -> None:
        """Read until the app has another topic, or until an error that the reader cannot retry."""
        follower = self._follower = SignalFollower(self._kafka, topic, patient=True)
        self._sources.signals = follower.signals
        try:
            async with aclosing(follower.follow()) as turns:
                async for _ in turns:
                    self._failure = None
                    if self._topic != topic:
                        return
        except (MinerError, TimeoutError) as error:
            if (failure := str(error) or "Kafka does not answer") != self._failure:
                log.warning("cannot read the signals in %s: %s", topic, failure)
            self._failure = failure
            await asyncio.sleep(LOOK_SECONDS)

    def _trouble(self) -> str | None:
        if self._follower is None:
            return None if self._topic == "" else "looking for the app's signals topic"
        reader = self._follower.reader
        if trouble := self._failure or reader.why_not_live:
            return trouble
        if reader.bad_messages and not self._follower.messages:
            return f"the topic {reader.topic} holds records, but no signals: check --signals-topic"
        return None
