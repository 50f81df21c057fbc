"""The schemas that records have named. They are fetched in a thread, so that no caller hangs."""

import asyncio
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from math import inf
from typing import NamedTuple

from stream_miner.decoding.avro.schema import AvroSchema
from stream_miner.decoding.bodies import Refusal
from stream_miner.decoding.decoder import DecoderUnavailableError
from stream_miner.decoding.framing import SchemaId
from stream_miner.decoding.protobuf import descriptors
from stream_miner.decoding.protobuf.schema import MessageType, message_at
from stream_miner.decoding.registry.client import RegistryClient, SchemaText
from stream_miner.errors import MinerError

WriterSchema = AvroSchema | Callable[[tuple[int, ...]], MessageType] | None  # None is JSON

PATIENCE = 3.0  # seconds for which a batch waits for a fetch, before it is given up
RETRY_SECONDS = 2.0
LAG_SECONDS = 30.0  # for which a registry's replica may lack a schema that a producer already uses
MISSING_SECONDS = 30.0  # for which "not found" is believed
_MOST_MISSING = 10_000


class _Missing(NamedTuple):
    refusal: Refusal
    since: float
    asked: float  # when the registry last said so
    expires: float = inf  # since it may be imported later. It is set at the end of the fetch


class RegistrySchemas:
    """With `once`, a caller waits for the registry's answer, and takes it as final."""

    def __init__(self, client: RegistryClient, once: bool = False) -> None:
        self._client, self._once = client, once
        self._found: dict[SchemaId, WriterSchema | Refusal] = {}
        self._missing: dict[SchemaId, _Missing] = {}
        self._lock = threading.Lock()
        self._fetching: threading.Thread | None = None
        self._began = self._retry_at = 0.0
        self._trouble: str | None = None

    def get(self, wanted: dict[SchemaId, float]) -> dict[SchemaId, WriterSchema | Refusal]:
        """Each id comes with the time, in seconds, of the first record that names it."""
        if len(self._missing) > _MOST_MISSING:
            self._missing = {each: self._missing[each] for each in wanted if each in self._missing}
        for _ in range(2):  # a fetch that was under way may have been for other ids
            if self.why_unavailable(wanted) and self._fetching:
                left = max(0, self._began + PATIENCE - time.monotonic())
                self._fetching.join(None if self._once else left)
        if trouble := self.why_unavailable(wanted):
            if self._once:
                raise MinerError(trouble)
            raise DecoderUnavailableError(trouble, partial(self.why_unavailable, wanted))
        found, missing = self._found, self._missing
        return {each: found[each] if each in found else missing[each].refusal for each in wanted}

    def why_unavailable(self, wanted: dict[SchemaId, float]) -> str | None:
        """Returns at once, in any thread. It starts a fetch if one is due."""
        with self._lock:
            fetching = self._fetching is not None and self._fetching.is_alive()
            unsettled = [each for each in wanted if not self._is_settled(each, wanted[each])]
            if not unsettled:
                return None
            lagging = self._known_missing(unsettled[0])
            is_new = not self._trouble and not all(map(self._known_missing, unsettled))
            if not fetching and (is_new or time.monotonic() >= self._retry_at):
                lacking = [each for each in wanted if each not in self._found]
                self._began = time.monotonic()
                self._fetching = threading.Thread(target=self._run, args=[lacking], daemon=True)
                self._fetching.start()
        if lagging and not self._trouble:
            return f"{lagging.refusal.detail}, but it may be lagging"
        return self._trouble or f"{self._client.name} has not given schema {unsettled[0]} yet"

    def _is_settled(self, schema_id: SchemaId, written: float) -> bool:
        """A schema is missing for good once the registry has had time to hear of it."""
        if schema_id in self._found:
            return True
        if not (missing := self._known_missing(schema_id)):
            return False
        return self._once or missing.asked >= min(written, missing.since) + LAG_SECONDS

    def _known_missing(self, schema_id: SchemaId) -> _Missing | None:
        missing = self._missing.get(schema_id)
        return missing if missing and time.time() < missing.expires else None

    def _run(self, schema_ids: list[SchemaId]) -> None:
        trouble = None
        try:
            asyncio.run(self._fetch(schema_ids))
        except DecoderUnavailableError as error:
            trouble = str(error)
        except OSError as error:
            trouble = f"a schema from {self._client.name} cannot be compiled now: {error}"
        finally:
            for each in schema_ids:
                if (missing := self._missing.get(each)) and missing.expires == inf:
                    self._missing[each] = missing._replace(expires=time.time() + MISSING_SECONDS)
            self._trouble, self._retry_at = trouble, time.monotonic() + RETRY_SECONDS

    async def _fetch(self, schema_ids: list[SchemaId]) -> None:
        async with self._client.connected():
            for each in schema_ids:
                try:
                    self._found[each] = _compile(await self._client.fetch(each))
                except LookupError as error:
                    now, earlier = time.time(), self._missing.get(each)
                    refusal = Refusal("unknown_schema", str(error))
                    self._missing[each] = _Missing(refusal, earlier.since if earlier else now, now)
                except (ValueError, RecursionError) as error:
                    self._found[each] = Refusal("bad_schema", f"schema {each}: {error}")


def _compile(schema: SchemaText) -> WriterSchema:
    match schema.format:
        case "AVRO":
            return AvroSchema(schema.text, schema.references.values())
        case "PROTOBUF":
            file = descriptors.from_registry(schema.text, schema.references.items())
            return cache(partial(message_at, file))
        case "JSON":
            return None
    raise ValueError(f"its type is {schema.format!r}, not Avro, Protobuf or JSON Schema")
