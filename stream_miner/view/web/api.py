"""The HTTP API: each route reads its query into a struct, and answers it in JSON."""

import heapq
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, get_type_hints

import msgspec
from aiohttp import web

from stream_miner.errors import InputError
from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.view.client.signals import PublishedSignal, SignalBoard
from stream_miner.view.client.table import Table
from stream_miner.view.web.copies import TableCopies
from stream_miner.view.web.questions import (
    QUESTIONS,
    Answer,
    CopyQuery,
    KeyQuery,
    KeysQuery,
    Query,
    SignalsQuery,
    fields_of,
)
from stream_miner.view.web.sources import Sources


class _Absent(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Api:
    """Nothing here awaits, so no message is folded while an answer is being made."""

    def __init__(self, sources: Sources, metrics: ViewMetrics) -> None:
        self._sources, self._tables, self._metrics = sources, sources.tables, metrics
        self._copies = TableCopies(sources.tables)

    def routes(self) -> list[web.RouteDef]:
        handlers = {
            "keys": self._handler(self._keys, KeysQuery),
            "signals": self._handler(self._signals, SignalsQuery),
            "copy": self._handler(self._copy, CopyQuery),
        }
        for name, question in QUESTIONS.items():
            query_type = get_type_hints(question)["query"]
            handlers[name] = self._handler(partial(self._ask, question), query_type)
        return [web.get(f"/api/{name}", handler) for name, handler in handlers.items()]

    def _keys(self, query: KeysQuery) -> Answer:
        tables, wanted = self._tables, query.q.casefold()
        found = [key for key in tables if wanted in key.casefold()]
        shown = heapq.nsmallest(query.offset + query.limit, found)[query.offset :]
        return {
            "matches": len(found),
            "tables": [_state(tables[key], tables.published(key)) for key in shown],
            "trouble": self._sources.trouble(),
            "advice": None if tables else self._sources.advice(),
        }

    def _signals(self, query: SignalsQuery) -> Answer:
        board = self._sources.signals or SignalBoard()
        last_change = max(map(self._tables.published, self._tables), default=None)
        return {
            "followed": self._sources.signals is not None,
            "trouble": self._sources.signals_trouble(),
            "last_change": None if last_change is None else _iso_time(last_change),
            "firing_count": board.firing_count(query.key),
            "firing": list(map(_signal, board.firing(query.key, limit=query.limit))),
            "resolved": list(map(_signal, board.resolved(query.key, limit=query.limit))),
        }

    def _copy(self, query: CopyQuery) -> Answer:
        state = _state(*self._current(query.key))
        return {"table": state, "copy": self._copies.make(query.key)}

    def _ask(self, question: Callable[[Table, Any], Answer], query: KeyQuery) -> Answer:
        table, published = self._current(query.key)
        if query.copy is not None:
            if (copy := self._copies.get(query.copy, query.key)) is None:
                raise _Absent(410, f"this view does not hold the copy {query.copy!r} of that key")
            table, published = copy.table, copy.published
        return {"table": _state(table, published), **question(table, query)}

    def _current(self, key: str) -> tuple[Table, float]:
        if key not in self._tables:
            hint = self._sources.trouble() or "/api/keys lists those that do"
            raise _Absent(404, f"no table has the key {key!r}; {hint}")
        return self._tables[key], self._tables.published(key)

    def _handler(
        self, answer: Callable[[Any], Answer], query_type: type[Query]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            given: dict[str, Any] = dict(request.query)
            if "item" in given:
                given["item"] = request.query.getall("item")
            self._copies.expire()
            with self._metrics.request_time.time():
                try:
                    return _json(answer(msgspec.convert(given, query_type, strict=False)))
                except (msgspec.ValidationError, InputError) as error:
                    return _json({"error": str(error)}, 400)
                except _Absent as error:
                    return _json({"error": str(error)}, error.status)

        return handle


def _state(table: Table, published: float) -> Answer:
    return {
        **fields_of(table, "key", "seq", "time", "size", "min_count", "limited", "total"),
        "held": len(table),
        **fields_of(table, "complete", "filters", "withheld"),
        "published": _iso_time(published),
    }


def _signal(each: PublishedSignal) -> Answer:
    return {**msgspec.structs.asdict(each.signal), "published": _iso_time(each.published)}


def _iso_time(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _json(answer: Answer, status: int = 200) -> web.Response:
    body = msgspec.json.encode(answer)
    return web.Response(body=body, status=status, content_type="application/json")
