"""A key whose search has no end in sight, beside ordinary ones."""

import signal
import subprocess
from dataclasses import replace

import pytest

from tests.batch import wide
from tests.batch_worker.apps import App, random_baskets, snapshot_claiming, snapshot_of
from tests.broker.client import wait_for
from tests.support import PROGRAM


@pytest.mark.parametrize(
    ("stop", "mode"), [(signal.SIGTERM, "--port=0"), (signal.SIGINT, "--once")]
)
def test_it_is_named_goes_last_and_does_not_outlast_a_signal(kafka, tmp_path, stop, mode):
    app = App(kafka, partitions=1)
    endless = snapshot_claiming(wide.most_of_many(30, 1000), 30, max_itemsets=10**8, min_count=1)
    state = replace(endless.state, key="wide", min_count=1)
    slow = replace(endless, state=state, settings=replace(endless.settings, max_table_size=10**5))
    quick = snapshot_of("quick", random_baskets(1, 30_000), step=30_000, window=30_000)
    (slow_part,), (quick_part,) = app.writes(slow, 10**6), app.writes(quick, 10**6)
    assert len(slow_part.value) < len(quick_part.value), "the slow key must be tried first"
    app.send([slow_part, quick_part])

    log = tmp_path / "log"
    with log.open("w") as stderr:
        process = subprocess.Popen(
            [*PROGRAM, "batch", *app.flags, mode, "--threads=1"],
            stderr=stderr,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        wait_for(lambda: "results published: 1" in log.read_text(), "the quick key's result")
        assert "key 'wide' is slow to mine" in log.read_text()
        process.send_signal(stop)
        process.wait(30)  # the search would take minutes
    finally:
        process.kill()
    assert app.results().keys() == {"key=quick"} and "Traceback" not in log.read_text()
