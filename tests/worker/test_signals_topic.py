"""--signals-topic with real workers."""

import json

import pytest

from stream_miner.errors import InputError
from stream_miner.events.signals import decode_settings
from stream_miner.settings.signals import SignalSettings
from tests.support import run
from tests.worker.test_extra_outputs import deployed

WINDOW = ["--window", 64, "--min-count", 2]


def incident(key, item):
    baskets = [["a"]] * 56 + [["a", item]] * 8
    return [(key, {"items": items, "time": 1_700_000_000 + n}) for n, items in enumerate(baskets)]


def printed_for(events, file):
    file.write_text("".join(json.dumps({"key": key, **event}) + "\n" for key, event in events))
    done = run("signals", file, "--window", 64)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def await_signals(app, topic, *expected):
    """Each key's messages, as `key item state-or-reason`."""

    def found():
        signals = sorted(app.kafka.read_json(topic), key=lambda signal: signal["key"])
        return [f"{s['key']} {' '.join(s['items'])} {s['reason'] or s['state']}" for s in signals]

    app.until(lambda: len(found()) >= len(expected), "the signals")
    assert found() == list(expected)


def await_gauge(app, worker, *keys):
    def firing():
        series = (name for name in worker.metrics() if name.startswith("signal_firing{"))
        return sorted(name.partition('key="')[2].partition('"')[0] for name in series)

    app.until(lambda: app.total("restored_share", [worker]) == 1, "the partitions")
    app.until(lambda: firing() == list(keys), "the gauge")


def test_signals_through_a_kill_forgetting_other_topics_other_settings_and_off(
    app, kafka, tmp_path
):
    first, second = kafka.name(), kafka.name()
    worker = app.start(*WINDOW, "--signals-topic", first)
    app.send(incident("j", "x") + incident("kk", "y"))
    await_signals(app, first, "j x firing", "kk y firing")
    await_gauge(app, worker, "j", "kk")
    assert worker.metrics()['signals_total{state="firing"}'] == 2
    (fired,) = printed_for(incident("j", "x"), tmp_path / "events.jsonl")
    assert fired in kafka.read_json(first)
    assert worker.metrics()[f'signal_firing{{id="{fired["id"]}",items="x",key="j",target=""}}'] == 1

    worker.kill()
    worker = app.start(*WINDOW)  # which keeps to what is stored
    await_gauge(app, worker, "j", "kk")
    app.report("forget", "kk", "--yes")
    await_gauge(app, worker, "j")

    def replace_worker(*options):
        app.workers[-1].stop()
        return app.start(*WINDOW, *options)

    worker = replace_worker("--signals-topic", second)
    await_signals(app, second, "j x firing")
    await_signals(app, first, "j x firing", "j x dropped", "kk y firing", "kk y dropped")
    assert kafka.read_json(second) == [fired]
    await_gauge(app, worker, "j")

    kafka.admin.delete_topics([second])[second].result()
    app.until(lambda: f"{second} has been deleted" in worker.log(), "the worker to notice")
    app.until(lambda: f"{second} exists again" in worker.log(), "the topic to be made again")
    await_signals(app, second, "j x firing")

    worker = replace_worker("--signals-topic", second, "--min-growth", 2)
    await_signals(app, second, "j x firing", "j x dropped")
    await_gauge(app, worker)
    app.send(incident("m", "z"))
    await_gauge(app, worker, "m")

    app.start(*WINDOW, "--signals-topic", "off")  # and the running one follows
    await_signals(app, second, "j x firing", "j x dropped", "m z firing", "m z dropped")
    app.until(lambda: not worker.metrics()["firing_signals"], "the gauge to go")


def test_the_settings_are_stored_with_the_topic_and_must_suit_the_window(app, kafka):
    topic, wanted = kafka.name(), SignalSettings(target="error", recent=16)
    first = deployed(app, signals=wanted, signals_topic=topic).signals
    assert decode_settings(first.settings) == wanted
    assert deployed(app).signals == deployed(app, signals=wanted).signals == first
    with pytest.raises(InputError, match=r"--recent 16 does not suit.*--signals-topic off"):
        deployed(app, window="1h", revision=1)
    assert deployed(app).revision.number == 0

    second = deployed(app, signals_topic=topic).signals
    assert decode_settings(second.settings) == SignalSettings()
    assert (second.topic_id, second.generation) == (first.topic_id, first.generation + 1)
