"""A key's table on a terminal, redrawn in place."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from stream_miner.cli.main import printable
from stream_miner.view import Table, Where
from stream_miner.view.queries.trends import Point

_REDRAW_SECONDS = 0.5
_OTHER_LINES = 9
_BARS = " ▁▂▃▄▅▆▇█"


@contextmanager
def live_table(
    current: Callable[[], Table | None], where: Where, rows: int | None, footer: str
) -> Iterator[Callable[[], None]]:
    """Yields a function to call whenever the table may have changed."""
    console = Console()
    redraw_at = 0.0

    def picture() -> Group:
        table = current()
        limit = rows or max(3, console.height - _OTHER_LINES)
        body = [Text("No table yet.")] if table is None else _drawn(table, where, limit)
        return Group(*body, Text(footer, style="dim"))

    def changed() -> None:
        nonlocal redraw_at
        if time.monotonic() >= redraw_at:
            live.update(picture(), refresh=True)
            redraw_at = time.monotonic() + _REDRAW_SECONDS

    with Live(console=console, auto_refresh=False) as live:
        try:
            yield changed
        finally:
            live.update(picture())


def _drawn(table: Table, where: Where, limit: int) -> list[Text | Grid]:
    figures = (Column(name, justify="right") for name in ("count", "support", "lift"))
    items = Column("items", no_wrap=True, ratio=1)
    trend = Column("trend", no_wrap=True, justify="right", style="cyan")
    grid = Grid(items, *figures, trend, box=box.SIMPLE_HEAD, expand=True, show_edge=False)
    for entry in table.search(where, limit=limit).itemsets:
        cells = f"{entry.count:,}", f"{entry.support:.1%}", f"{entry.lift:.3g}"
        grid.add_row(Text(_listed(entry.items)), *cells, _sparkline(table.trend(entry.items)))
    facts = f"  {table.total:,} itemsets in the last {table.size:,} of {table.seq:,} transactions"
    warning = "" if table.complete else f" (incomplete: {len(table):,} seen)"
    title = Text.assemble((printable(table.key) or "(no key)", "bold"), facts, (warning, "yellow"))
    lines = [Text()]
    for riser in table.rising(where, limit=1):
        lines.append(_line("rising", "green", f"{_listed(riser.items)} ({riser.growth:.1f}x)"))
    turnover = table.turnover(where, baseline=0.25, limit=3)
    for label, colour, movers in (("came", "green", turnover.came), ("went", "red", turnover.went)):
        lines.append(_line(label, colour, " | ".join(_listed(mover.items) for mover in movers)))
    return [title, grid, *lines]


def _line(label: str, colour: str, text: str) -> Text:
    return Text.assemble((f" {label:<7}", colour), text, no_wrap=True, overflow="ellipsis")


def _listed(items: tuple[str, ...]) -> str:
    return printable(", ".join(items))


def _sparkline(points: list[Point]) -> str:
    supports = [point.support or 0 for point in points[-16:]]
    scale = (len(_BARS) - 1) / (max(supports) or 1)
    return "".join(_BARS[round(support * scale)] for support in supports)
