"""The parameters of each route of the API, and the questions that one table can be asked."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from stream_miner.columns.items import item_names
from stream_miner.view.client.table import BASELINE, Table
from stream_miner.view.queries.search import Sort, Where
from stream_miner.view.store.history import WINDOWS
from stream_miner.view.web.near_names import near_names

Answer = dict[str, Any]
Limit = Annotated[int, Meta(ge=1, le=1000)]
Offset = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Words = Annotated[str, Meta(max_length=100)]


class Query(msgspec.Struct, forbid_unknown_fields=True):
    pass


class KeysQuery(Query):
    q: Words = ""
    offset: Offset = 0
    limit: Limit = 100


class SignalsQuery(Query):
    key: str | None = None
    limit: Limit = 20


class CopyQuery(Query):
    key: str = ""


class KeyQuery(CopyQuery):
    copy: str | None = None


class NamesQuery(KeyQuery):
    q: Words = ""
    limit: Limit = 20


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


def _items(table: Table, query: NamesQuery) -> Answer:
    return {"items": near_names(query.q, table.item_names(), query.limit)}


QUESTIONS: dict[str, Callable[[Table, Any], Answer]] = {
    "itemsets": _itemsets,
    "items": _items,
    "count": _count,
    "goes-with": _goes_with,
    "rising": _rising,
    "turnover": _turnover,
    "trend": _trend,
    "graph": _graph,
}


def _baseline(table: Table, query: PastQuery) -> Answer | None:
    then = table.baseline(query.baseline)
    return fields_of(then, "seq", "time", "size", "min_count", "withheld") if then else None


def fields_of(source: object, *names: str) -> Answer:
    return {name: getattr(source, name) for name in names}
