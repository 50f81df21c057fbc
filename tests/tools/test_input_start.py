"""`worker --input-start`."""

import json
import time

from tests.support import run
from tests.worker.support import random_events

OPTIONS = ["--window", 1000, "--min-count", 2]


def test_the_start_is_resolved_once_and_new_partitions_are_read_whole(app):
    app.kafka.produce(app.input, [("old", ["x"], partition) for partition in (0, 1) * 5])
    worker = app.start(*OPTIONS, "--input-start", "end")
    has_config = lambda: app.kafka.read(app.settings.progress)  # noqa: E731
    app.until(lambda: app.kafka.partitions(app.settings.progress) and has_config(), "the start")
    worker.kill()

    app.send(random_events(1, 40))
    app.kafka.add_partitions(app.input, 3)
    app.kafka.produce(app.input, [("added", ["y"], 2)] * 3)
    app.events += [("added", ["y"])] * 3
    status = app.status()
    assert (status["input_start"], status["input_lag"]) == ("end", 43)
    worker = app.start(*OPTIONS, "--input-start", "beginning")
    app.settles(1000)
    assert "--input-start beginning is ignored" in worker.log()


def test_a_span_leaves_out_what_is_older(app):
    producer = app.kafka.producer()
    for hours, key in ((3, "old"), (1, "recent")):
        millis = int((time.time() - 3600 * hours) * 1000)
        for _ in range(3):
            producer.produce(app.input, json.dumps(["x"]), key, 0, timestamp=millis)
    producer.produce(app.input, json.dumps(["x"]), "old", 1, timestamp=millis - 7_200_000)
    producer.flush(60)
    app.events += [("recent", ["x"])] * 3
    app.start(*OPTIONS, "--input-start", "2h")
    app.settles(1000)
    assert {message["key"] for message in app.messages()} == {"recent"}


def test_a_wrong_start_is_refused():
    done = run("worker", "--input", "a", "--output", "b", "--input-start", "yesterday")
    assert done.returncode == 2 and "beginning, end, or a span" in done.stderr
