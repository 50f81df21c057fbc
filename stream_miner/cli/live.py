"""A key's table on a terminal, redrawn in place."""

import time
from collections.abc import AsyncIterator, Callable

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from stream_miner.cli.main import printable
from stream_miner.cli.signal_words import in_words
from stream_miner.view import SignalBoard, Table, Where
from stream_miner.view.queries.trends import Point

_REDRAW_SECONDS = 0.5
_OTHER_LINES = 10
_SIGNAL_LINES = 3
_BARS = " ▁▂▃▄▅▆▇█"


async def show_live(
    turns: AsyncIterator[object],
    current: Callable[[], Table | None],
    where: Where,
    rows: int | None,
    footer: Callable[[], str],
    signals: SignalBoard | None = None,
) -> None:
    """Draw the current table until `turns` ends. It yields whenever the table may have changed."""
    console = Console()
    redraw_at = 0.0

    def picture() -> Group:
        table = current()
        lead = [] if signals is None else _signal_lines(signals)
        limit = rows or max(3, console.height - _OTHER_LINES - len(lead))
        body = [Text("No table yet.")] if table is None else _drawn(table, where, limit)
        return Group(*lead, *body, Text(footer(), style="dim"))

    with Live(console=console, auto_refresh=False) as live:
        try:
            async for _ in turns:
                if time.monotonic() >= redraw_at:
                    live.update(picture(), refresh=True)
                    redraw_at = time.monotonic() + _REDRAW_SECONDS
        finally:
            live.update(picture())


def _signal_lines(board: SignalBoard) -> list[Text]:
    listed = [*board.firing(limit=_SIGNAL_LINES), *board.resolved(limit=1)][:_SIGNAL_LINES]
    colours = {"firing": "bold red", "resolved": "green"}
    lines = [_line(each.state, colours[each.state], in_words(each)) for each, _ in listed]
    return [*(lines or [_line("signals", "dim", "none is firing")]), Text()]


def _drawn(table: Table, where: Where, limit: int) -> list[Text | Grid]:
    figures = (Column(name, justify="right") for name in ("count", "support", "lift"))
    items = Column("items", no_wrap=True, ratio=1)
    trend = Column("trend", no_wrap=True, justify="right", style="cyan")
    grid = Grid(items, *figures, trend, box=box.SIMPLE_HEAD, expand=True, show_edge=False)
    for entry in table.search(where, limit=limit).itemsets:
        cells = _figure(entry.count, ","), _figure(entry.support, ".1%"), _figure(entry.lift, ".3g")
        grid.add_row(Text(_listed(entry.items)), *cells, _sparkline(table.trend(entry.items)))
    facts = f"  {table.total:,} itemsets in the last {table.size:,} of {table.seq:,} baskets"
    warning = "" if table.complete else f" (incomplete: {len(table):,} seen)"
    title = Text.assemble((printable(table.key) or "(no key)", "bold"), facts, (warning, "yellow"))
    lines = [Text()]
    if table.withheld:
        lines.append(_line("?", "yellow", f"withheld: {table.withheld}"))
    for riser in table.rising(where, limit=1):
        growth = f"{'at least ' if riser.previous is None else ''}{riser.growth:.1f}x"
        lines.append(_line("rising", "green", f"{_listed(riser.items)} ({growth})"))
    turnover = table.turnover(where, baseline=0.25, limit=50)
    # An itemset that only began or ceased to be closed has neither risen nor fallen.
    came = [mover for mover in turnover.came if mover.previous is None][:3]
    went = [mover for mover in turnover.went if mover.count is None][:3]
    for label, colour, movers in (("came", "green", came), ("went", "red", went)):
        lines.append(_line(label, colour, " | ".join(_listed(mover.items) for mover in movers)))
    return [title, grid, *lines]


def _figure(number: float | None, spec: str) -> str:
    return "?" if number is None else format(number, spec)


def _line(label: str, colour: str, text: str) -> Text:
    return Text.assemble((f" {label:<9}", colour), text, no_wrap=True, overflow="ellipsis")


def _listed(items: tuple[str, ...]) -> str:
    return printable(", ".join(items))


def _sparkline(points: list[Point]) -> str:
    """A moment with no known count is left blank."""
    supports = [point.support or 0 for point in points[-16:]]
    scale = (len(_BARS) - 1) / (max(supports) or 1)
    return "".join(_BARS[max(1, round(support * scale)) if support else 0] for support in supports)
