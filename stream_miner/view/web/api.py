"""The HTTP API: each route reads its query into a struct and asks one table one question."""

import heapq
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, get_type_hints

import msgspec
from aiohttp import web
from msgspec import Meta

from stream_miner.columns.items import item_names
from stream_miner.errors import InputError
from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.view.client.table import BASELINE, Table
from stream_miner.view.client.tables import Tables
from stream_miner.view.queries.search import Sort, Where
from stream_miner.view.store.history import WINDOWS

Answer = dict[str, Any]
Trouble = Callable[[], str | None]
Limit = Annotated[int, Meta(ge=1, le=1000)]
Offset = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Words = Annotated[str, Meta(max_length=100)]


class Query(msgspec.Struct, forbid_unknown_fields=True):
    pass


class KeysQuery(Query):
    q: Words = ""
    offset: Offset = 0
    limit: Limit = 100


class KeyQuery(Query):
    key: str = ""


class ItemsQuery(KeyQuery):
    item: tuple[str, ...] = ()


class CartQuery(ItemsQuery):
    limit: Limit = 20


class GraphQuery(KeyQuery):
    limit: Annotated[int, Meta(ge=1, le=200)] = 20


class FilterQuery(ItemsQuery):
    q: Words = ""
    min_length: Offset = 1
    limit: Limit = 20

    @property
    def where(self) -> Where:
        return Where(self.q, tuple(item_names(self.item)), self.min_length)


class TableQuery(FilterQuery):
    sort: Sort = "count"
    order: Literal["desc", "asc"] = "desc"
    offset: Offset = 0


class PastQuery(FilterQuery):
    baseline: Annotated[float, Meta(gt=0, le=WINDOWS)] = BASELINE


def _itemsets(table: Table, query: TableQuery) -> Answer:
    page = table.search(
        query.where,
        sort=query.sort,
        ascending=query.order == "asc",
        offset=query.offset,
        limit=query.limit,
    )
    return vars(page)


def _count(table: Table, query: ItemsQuery) -> Answer:
    return vars(table.count(query.item))


def _goes_with(table: Table, query: CartQuery) -> Answer:
    return {"suggestions": table.goes_with(query.item, limit=query.limit)}


def _rising(table: Table, query: PastQuery) -> Answer:
    itemsets = table.rising(query.where, baseline=query.baseline, limit=query.limit)
    return {"baseline": _baseline(table, query), "itemsets": itemsets}


def _turnover(table: Table, query: PastQuery) -> Answer:
    turnover = table.turnover(query.where, baseline=query.baseline, limit=query.limit)
    return {"baseline": _baseline(table, query), **vars(turnover)}


def _trend(table: Table, query: ItemsQuery) -> Answer:
    return {"points": table.trend(query.item)}


def _graph(table: Table, query: GraphQuery) -> Answer:
    return vars(table.graph(limit=query.limit))


QUESTIONS: dict[str, Callable[[Table, Any], Answer]] = {
    "itemsets": _itemsets,
    "count": _count,
    "goes-with": _goes_with,
    "rising": _rising,
    "turnover": _turnover,
    "trend": _trend,
    "graph": _graph,
}


def _baseline(table: Table, query: PastQuery) -> Answer | None:
    then = table.baseline(query.baseline)
    return _fields(then, "seq", "time", "size", "min_count", "withheld") if then else None


def _state(table: Table) -> Answer:
    fields = _fields(table, "key", "seq", "time", "size", "min_count", "limited", "total")
    return {**fields, "held": len(table), **_fields(table, "complete", "filters", "withheld")}


def _fields(source: object, *names: str) -> Answer:
    return {name: getattr(source, name) for name in names}


def routes(tables: Tables, metrics: ViewMetrics, trouble: Trouble) -> list[web.RouteDef]:
    def keys(query: KeysQuery) -> web.Response:
        wanted = query.q.casefold()
        found = [key for key in tables if wanted in key.casefold()]
        shown = heapq.nsmallest(query.offset + query.limit, found)[query.offset :]
        states = [_state(tables[key]) for key in shown]
        return _json({"matches": len(found), "tables": states, "trouble": trouble()})

    def asking(question: Callable[[Table, Any], Answer]) -> Callable[[KeyQuery], web.Response]:
        def answer(query: KeyQuery) -> web.Response:
            if (table := tables.get(query.key)) is None:
                hint = trouble() or "/api/keys lists those that do"
                return _json({"error": f"no table has the key {query.key!r}; {hint}"}, 404)
            return _json({"table": _state(table), **question(table, query)})

        return answer

    found = [web.get("/api/keys", _handler(keys, KeysQuery, metrics))]
    for name, question in QUESTIONS.items():
        handler = _handler(asking(question), get_type_hints(question)["query"], metrics)
        found.append(web.get(f"/api/{name}", handler))
    return found


def _handler(
    answer: Callable[[Any], web.Response], query_type: type[Query], metrics: ViewMetrics
) -> Callable[[web.Request], Awaitable[web.Response]]:
    # Nothing here awaits, so no message is folded while an answer is being made.
    async def handle(request: web.Request) -> web.Response:
        given: dict[str, Any] = dict(request.query)
        if "item" in given:
            given["item"] = request.query.getall("item")
        with metrics.request_time.time():
            try:
                return answer(msgspec.convert(given, query_type, strict=False))
            except (msgspec.ValidationError, InputError) as error:
                return _json({"error": str(error)}, 400)

    return handle


def _json(answer: Answer, status: int = 200) -> web.Response:
    body = msgspec.json.encode(answer)
    return web.Response(body=body, status=status, content_type="application/json")
