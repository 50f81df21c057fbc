"""Topics that are deleted, shared or cannot be trimmed, and workers that disagree."""

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from tests.worker.support import App, expected_tables, folded, random_events

WINDOW = ("--window", 30, "--min-count", 2)


def delete(app, topic):
    app.kafka.admin.delete_topics([topic])[topic].result()
    app.until(lambda: not app.kafka.partitions(topic), f"{topic} to be gone")


def test_an_input_that_is_made_again_is_refused_until_it_may_be_read_from_its_start(app):
    app.send(random_events(1, 20))
    worker = app.start(*WINDOW)
    app.settles(30)
    delete(app, app.input)
    app.until(lambda: worker.metrics()["missing_topics"] == 1, "the metric")
    assert f"the topic {app.input} has been deleted" in worker.log()

    app.kafka.topic(2, name=app.input)
    app.send(random_events(2, 60))  # past the stored offsets
    for refusing in (worker, app.start(*WINDOW)):
        assert refusing.ended() == 1
        assert "deleted and made again" in refusing.log() and "--skip-lost-input" in refusing.log()
    app.start(*WINDOW, "--skip-lost-input")
    app.settles(30)


def test_a_deleted_output_is_said_aloud_and_every_table_is_sent_again(app):
    app.send(random_events(3, 100))
    worker = app.start(*WINDOW)
    app.settles(30)
    delete(app, app.output)
    app.send(random_events(4, 20, keys="a"))
    app.until(lambda: worker.metrics()["missing_topics"] == 1, "the metric")
    assert worker.metrics()["ready"] == 0

    app.until(lambda: app.kafka.partitions(app.output), "the worker to make it again")
    app.settles(30)
    app.until(lambda: worker.metrics()["ready"] == 1, "the worker to be ready")
    assert f"the topic {app.output} has been deleted" in worker.log()
    assert len(worker.log().splitlines()) < 50

    worker.stop()
    delete_while_stopped = app.kafka.admin.delete_topics([app.output])[app.output]
    delete_while_stopped.result()
    app.kafka.topic(1, name=app.output)  # with fewer partitions
    app.start(*WINDOW)
    app.settles(30)


def test_deleted_state_ends_the_worker_with_the_cause(app):
    app.send(random_events(5, 20))
    worker = app.start(*WINDOW)
    app.settles(30)
    app.until(lambda: worker.metrics()["ready"] == 1, "the worker to be ready")
    delete(app, app.settings.snapshots)
    app.until(lambda: worker.metrics()["missing_topics"] == 1, "the metric")
    app.kafka.topic(2, {"cleanup.policy": "compact"}, app.settings.snapshots)
    assert worker.ended() == 1
    assert app.settings.snapshots in worker.log() and "stream-miner reset" in worker.log()


def test_a_second_app_may_not_write_to_the_same_output(app, tmp_path):
    app.send(random_events(6, 50))
    app.start(*WINDOW)
    app.settles(30)
    (tmp_path / "second").mkdir()
    with App(app.kafka, tmp_path / "second") as second:
        second.send(random_events(7, 50))
        refused = second.start(*WINDOW, "--output", app.output)
        assert refused.ended() == 2
        assert f"the app {app.settings.app} writes to {app.output} too" in refused.log()
        assert not app.kafka.partitions(second.settings.progress)
    assert folded(app.messages()) == expected_tables(app.events, 30)


def test_workers_with_different_mappings_warn_while_that_lasts(app):
    app.send(random_events(8, 50, keys=("a", "bb")))
    old, new = app.start(*WINDOW), app.start(*WINDOW, "--ignore-items", "z")
    app.until(lambda: app.total("mappings_differ", [old, new]) == 2, "both to notice")
    assert "--ignore-items: the default here, ['z'] there" in old.log()
    old.stop()
    app.until(lambda: new.metrics()["mappings_differ"] == 0, "the end of the rollout")
    assert "the same mapping again" in new.log()


def set_cleanup_policy(kafka, topic, policy):
    entry = ConfigEntry("cleanup.policy", policy, incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    kafka.admin.incremental_alter_configs([resource])[resource].result()


def test_a_chore_that_keeps_failing_is_said_aloud(app):
    worker = app.start(*WINDOW, "--snapshot-interval", "3s")
    for seed in (9, 10):  # the second lot is in no snapshot yet, so there is log left to trim
        app.send(random_events(seed, 20))
        app.settles(30)
    set_cleanup_policy(app.kafka, app.settings.routed, "compact")  # which Kafka does not trim
    failing = 'chore_failing{chore="trim"}'
    app.until(lambda: worker.metrics()[failing] == 1, "the metric")
    assert f"{app.settings.routed} grows" in worker.log()
    set_cleanup_policy(app.kafka, app.settings.routed, "delete")
    app.until(lambda: worker.metrics()[failing] == 0, "the chore to work again")
