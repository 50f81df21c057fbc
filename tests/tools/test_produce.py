import json

from tests.support import run


def produce(kafka, topic, file, *options, **more):
    return run("produce", file, "--brokers", kafka.address, "--topic", topic, *options, **more)


def test_each_key_arrives_whole_and_in_order_on_a_new_topic(kafka, tmp_path):
    keys = ["", "north", "süd"]
    events = [{"key": keys[n % 3], "items": [str(n), "x" * 40]} for n in range(30_000)]
    events[0]["time"] = "2024-03-01T10:00:00.250000Z"
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, events)))
    topic = kafka.name()
    result = produce(kafka, topic, tmp_path / "a.jsonl")
    assert (result.returncode, result.stdout, kafka.partitions(topic)) == (0, "", 4)
    assert "Sent 30,000 events" in result.stderr
    messages = kafka.read(topic)
    for key in keys:
        own = [each for each in messages if (each.key() or b"").decode() == key]
        assert len({each.partition() for each in own}) == 1
        sent = [{"key": key} | json.loads(each.value()) for each in own]
        assert sent == [event for event in events if event["key"] == key]


def test_a_rate_spreads_standard_input(kafka):
    topic = kafka.topic()
    assert produce(kafka, topic, "-", "--rate", 10, stdin='["a"]\n' * 21).returncode == 0
    stamps = [message.timestamp()[1] for message in kafka.read(topic)]
    assert len(stamps) == 21
    assert stamps[-1] - stamps[0] >= 1000  # a lower bound, which no slow machine can break


def test_a_file_with_a_fault_sends_nothing(kafka, tmp_path):
    (tmp_path / "a.jsonl").write_text('["a"]\noops\n')
    topic = kafka.topic()
    result = produce(kafka, topic, tmp_path / "a.jsonl")
    assert (result.returncode, kafka.read(topic)) == (2, [])
    assert "line 2" in result.stderr


def test_an_event_that_the_topic_cannot_hold(kafka):
    topic = kafka.topic(config={"max.message.bytes": "2000"})
    result = produce(kafka, topic, "-", stdin=json.dumps(list(range(1000))))
    assert result.returncode == 2
    assert "max.message.bytes" in result.stderr
