"""Runs the program of docs/faust.md on real Kafka, through a restart."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

from tests import naive
from tests.broker.client import wait_for
from tests.support import ROOT
from tests.view.streams import encoded, message

FIRST, SECOND, THIRD, ABORTED = map(
    naive.table_of, ["p:40 pq:30 s:9", "p:41 pq:31 s:9", "p:50 pr:45 s:9", "p:99 px:99"]
)


@contextmanager
def running(folder):
    command = [sys.executable, "-m", "faust", "-A", "advisor", "worker"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(folder)])}
    with subprocess.Popen(command, cwd=folder, env=env) as app:
        try:
            yield
            app.terminate()
            app.wait(120)
        finally:
            app.kill()


def test_the_recipe_acts_on_committed_tables_before_and_after_a_restart(kafka, tmp_path):
    shop, worker = kafka.name("shop"), kafka.producer(transactional_id=kafka.name())
    for name in ("patterns", "carts", "advice", "leaders"):
        kafka.topic(name=f"{shop}-{name}")
    page = (ROOT / "docs" / "faust.md").read_text().replace("localhost:9092", kafka.address)
    (program,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "advisor.py").write_text(program.replace('"shop-', f'"{shop}-'))

    def publish(step):
        ends = worker.commit_transaction, worker.abort_transaction
        for each, end in zip((step, message(ABORTED, seq=9)), ends, strict=True):
            worker.begin_transaction()
            worker.produce(f"{shop}-patterns", encoded(each), "k")
            worker.flush()
            end()

    def expect(topic, value):
        wait_for(lambda: value in kafka.read_json(f"{shop}-{topic}"), str(value), pause=0.5)

    def ask(cart):
        kafka.produce(f"{shop}-carts", [(None, {"id": cart, "store": "k", "items": ["p"]})])

    counts = [(["p", "q"], 30), (["p", "q"], 31), (["p", "r"], 45)]
    leaders = [{"items": items, "count": count} for items, count in counts]
    publish(message(FIRST))
    ask(1)
    with running(tmp_path):
        expect("advice", {"cart": 1, "try": ["q"]})
        expect("leaders", leaders[0])
        publish(message(SECOND, FIRST, seq=2))
        expect("leaders", leaders[1])
    publish(message(THIRD, SECOND, seq=3))
    ask(2)
    with running(tmp_path):
        expect("advice", {"cart": 2, "try": ["r"]})
        expect("leaders", leaders[2])
    assert kafka.read_json(f"{shop}-leaders") == leaders
