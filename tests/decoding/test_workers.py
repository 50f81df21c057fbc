"""Real workers and `check`, on real Kafka, with a real registry."""

import urllib.error

from tests.broker.client import wait_for
from tests.decoding.orders import array, as_message, random_orders, record, skus, write_protos
from tests.support import run
from tests.worker.support import App, expected_tables, folded

MAPPING = ("--items", "lines[].sku")
WINDOW = 150
PASSWORD = "s3cret-of-the-registry"


def why_not_ready(worker):
    try:
        worker.get("/readyz")
    except urllib.error.HTTPError as reply:
        return reply.read().decode()
    except OSError:
        pass
    return ""


def test_all_formats_give_equal_tables_through_kills_and_an_outage(
    kafka, tmp_path, gate, serializers
):
    """Each format has keys of its own, so that one worker carries all and the faults hit all."""
    orders, formats = random_orders(3, 400), ("json", "json_schema", "avro", "protobuf")
    newer = record("Order", lines=array(record("Line", price="double", sku="string")))
    write_newer, write_key = serializers.avro_of(newer, "v2"), serializers.avro_of("string", "key")
    url = gate.url.replace("//", f"//miner:{PASSWORD}@")

    def send(part, avro=serializers.avro):
        records = []
        for each in part:
            for name in formats:
                key, write = f"{name} {each['store']}", getattr(serializers, name)
                app.events.append((key, skus(each)))
                partition = each["store"] == "a"
                if name == "avro":
                    key, write = write_key(key), avro
                records.append((key, write(each), int(partition)))
        kafka.produce(app.input, records)

    def start():
        options = "--window", WINDOW, "--min-count", 2, "--min-support", 0
        return app.start(*MAPPING, *options, "--schema-registry", url)

    def waits(worker):
        app.until(lambda: "cannot be reached" in why_not_ready(worker), "the worker to wait")

    with App(kafka, tmp_path) as app:
        send(orders[:100])
        first = start()
        app.settles(WINDOW)

        gate.close()
        send(orders[100:200], write_newer)
        waits(first)
        gate.open()
        app.settles(WINDOW)
        assert first.log().count("the input waits") >= 1 and "is read again" in first.log()
        assert 1 <= first.log().count("cannot be reached") <= 4  # each partition's, and reminders
        app.until(lambda: not why_not_ready(first), "readiness")

        bad = serializers.avro(orders[0])[:-3]
        kafka.produce(app.input, [("avro a", bad, 0)])
        send(orders[200:300])
        first.process.kill()
        gate.close()
        send(orders[300:])
        second = start()
        waits(second)
        second.stop()

        gate.open()
        start()
        app.settles(WINDOW)
        tables, dead_letters = folded(app.messages()), app.settings.dead_letters
        letters = wait_for(lambda: kafka.read(dead_letters), "the dead letter")
        assert all(PASSWORD not in worker.log() for worker in app.workers)

    expected = expected_tables([(each["store"], skus(each)) for each in orders], WINDOW)
    assert tables == {f"{name} {key}": expected[key] for name in formats for key in "abç"}
    found = [(each.value(), dict(each.headers())["stream-miner-reason"]) for each in letters]
    assert found == [(bad, b"bad_avro")]


def test_check_reads_them_and_names_the_option(kafka, gate, serializers):
    topic, orders = kafka.topic(), random_orders(4, 30)
    writers = serializers.avro, serializers.protobuf
    kafka.produce(topic, [("k", write(each)) for each in orders for write in writers])
    command = "check", "--brokers", kafka.address, "--topic", topic, *MAPPING

    without = run(*command)
    assert without.returncode == 2 and "--schema-registry" in without.stdout

    done = run(*command, "--schema-registry", gate.url)
    assert done.returncode == 0 and '"rejects":[]' in done.stdout, done.stdout + done.stderr

    gate.close()
    down = run(*command, "--schema-registry", gate.url.replace("//", f"//me:{PASSWORD}@"))
    assert down.returncode == 1 and down.stderr.startswith("stream-miner: the schema registry at")
    assert PASSWORD not in down.stderr


def test_check_takes_a_schema_file(kafka, tmp_path):
    topic, orders = kafka.topic(), random_orders(4, 30)
    kafka.produce(topic, [("k", as_message(each).SerializeToString()) for each in orders])
    command = "check", "--brokers", kafka.address, "--topic", topic, *MAPPING
    assert "--value-schema" in run(*command).stdout
    done = run(*command, "--value-schema", write_protos(tmp_path), "--message-type", "shop.Order")
    assert done.returncode == 0 and '"rejects":[]' in done.stdout, done.stdout + done.stderr
