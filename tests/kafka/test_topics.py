"""Topics are created safely, and one that would lose data is refused."""

import asyncio

import pytest
from confluent_kafka import TopicCollection

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka import topics
from stream_miner.kafka.clients import running, start_admin
from stream_miner.kafka.topics import LOG, STATE, STREAM, Topic


def call(kafka, function, *arguments):
    async def with_admin():
        async with running(start_admin(kafka.settings())) as admin:
            return await function(admin, *arguments)

    return asyncio.run(with_admin())


@pytest.mark.parametrize("kind", [STREAM, LOG, STATE])
def test_workers_that_race_to_create_a_topic_all_get_it(kafka, kind):
    name = kafka.name()

    async def race(admin):
        return await asyncio.gather(*(topics.ensure(admin, name, kind, 3) for _ in range(3)))

    assert [topic.partitions for topic in call(kafka, race)] == [3, 3, 3]
    assert kafka.partitions(name) == 3


def test_a_topic_that_exists_keeps_its_partitions_and_size_limit(kafka):
    name = kafka.topic(2, {"max.message.bytes": "5000"})
    assert call(kafka, topics.ensure, name, STREAM, 16) == Topic(name, 2, 5000)


@pytest.mark.parametrize(
    ("kind", "config", "fix"),
    [
        (STREAM, {"cleanup.policy": "compact"}, "set cleanup.policy=delete"),
        (STREAM, {"cleanup.policy": "compact,delete"}, "set cleanup.policy=delete"),
        (LOG, {"retention.ms": "1000000"}, "set retention.ms=-1"),
        (LOG, {"retention.ms": "-1", "retention.bytes": "1000000"}, "set retention.bytes=-1"),
        (STATE, {}, "set cleanup.policy=compact"),
        (STATE, {"cleanup.policy": "compact,delete"}, "set cleanup.policy=compact"),
    ],
)
def test_a_topic_that_would_lose_data_is_refused(kafka, kind, config, fix):
    with pytest.raises(InputError, match=fix):
        call(kafka, topics.ensure, kafka.topic(1, config), kind, 1)


def test_a_refusal_to_create_is_raised(kafka):
    with pytest.raises(MinerError, match=r"cannot create the topic .*no\.such\.setting"):
        call(kafka, topics.create, kafka.name(), 1, topics.Kind({"no.such.setting": "1"}, "", {}))


def test_a_mistyped_topic_is_refused_and_not_created(secure_kafka):
    name = secure_kafka.name()
    with pytest.raises(InputError, match=f"there is no topic {name}"):
        call(secure_kafka, topics.require, name)
    secure_kafka.topic(2, name=name)  # fails if the broker has made one


def test_deleting_skips_missing_topics_and_spares_others(kafka):
    doomed, spared = kafka.topic(), kafka.topic(2)
    call(kafka, topics.delete, [doomed, kafka.name()])
    assert call(kafka, topics.partition_counts, [doomed, spared]) == {spared: 2}
    assert call(kafka, topics.partition_counts, []) == {}


def test_a_topic_that_is_made_again_has_another_id(kafka):
    name = kafka.topic(3)
    first = call(kafka, topics.describe, name)
    theirs = kafka.admin.describe_topics(TopicCollection([name]))[name].result().topic_id
    assert first == (str(theirs).replace("+", "-").replace("/", "_"), 3)
    call(kafka, topics.delete, [name])
    assert call(kafka, topics.describe, name) is None
    kafka.topic(name=name)
    ids = call(kafka, topics.topic_ids, [name, kafka.name()])
    assert list(ids) == [name] and ids[name] not in ("", first.id)
