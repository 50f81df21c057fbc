"""A registry that is down, slow, lagging or refuses us; its login and its TLS."""

import ssl
import subprocess
import threading
import time
from base64 import b64encode

import pytest

from stream_miner.decoding.decoder import DecoderUnavailableError
from stream_miner.decoding.records import Event
from stream_miner.decoding.registry import schemas
from stream_miner.errors import InputError, MinerError
from stream_miner.settings.decoding import DecodingSettings
from tests.broker.client import wait_for
from tests.broker.registry import API, Gate
from tests.decoding.orders import order
from tests.decoding.support import events, mapper, reasons

PASSWORD = "s3cret/@:ç"
IN_URL = "s3cret%2F%40%3A%C3%A7"
NOT_FOUND = 404, b'{"error_code": 40403}'


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(schemas, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(schemas, "PATIENCE", 120)


@pytest.fixture
def value(serializers):
    return serializers.avro(order(0, "xy"))


def waiting_mapper(url):
    return mapper({"schema_registry": url}, once=False)


def outage(mapping, records):
    with pytest.raises(DecoderUnavailableError) as raised:
        mapping.map(records)
    return raised.value


def recovers(error, mapping, records):
    wait_for(lambda: error.trouble() is None, "the registry", pause=0.02)
    assert mapping.map(records).baskets.to_lists() == [["x", "y"]]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((401, PASSWORD.encode()), "refuses"),
        ((403, b""), "refuses"),
        ((429, b""), "HTTP 429"),
        ((503, b""), "HTTP 503"),
        ((404, b"<html>no route</html>"), "check the URL"),
        ((200, b"<html>sign in</html>"), "check the URL"),
    ],
)
def test_a_bad_answer_is_waited_out(gate, registry, value, reply, words):
    mapping = waiting_mapper(gate.url.replace("//", f"//me:{IN_URL}@"))
    gate.answer = lambda path: reply
    error = outage(mapping, events([value]))
    assert words in str(error) and gate.url in str(error) and "s3cret" not in repr(error)
    gate.answer = registry.get
    recovers(error, mapping, events([value]))
    logins = {headers["Authorization"] for _, headers in gate.requests}
    assert logins == {"Basic " + b64encode(f"me:{PASSWORD}".encode()).decode()}


def test_known_schemas_outlast_an_outage(gate, serializers, value):
    mapping, other = waiting_mapper(gate.url), events([serializers.protobuf(order(0, "xy"))])
    mapping.map(events([value]))
    gate.close()
    error = outage(mapping, other)
    assert "cannot be reached" in str(error)
    assert len(mapping.map(events([value])).baskets) == 1
    with pytest.raises(MinerError, match="cannot be reached"):
        mapper({"schema_registry": gate.url}).map(other)
    gate.open()
    recovers(error, mapping, other)


def test_a_slow_registry_is_asked_once_and_holds_no_caller(gate, registry, value, monkeypatch):
    monkeypatch.setattr(schemas, "PATIENCE", 0.05)
    mapping, released = waiting_mapper(gate.url), threading.Event()
    gate.answer = lambda path: released.wait() and registry.get(path)
    errors = [outage(mapping, events([value])) for _ in range(20)]
    wait_for(lambda: gate.requests)
    assert len(gate.requests) == 1
    released.set()
    recovers(errors[0], mapping, events([value]))


def test_a_failing_registry_is_not_asked_at_every_try(gate, value, monkeypatch):
    monkeypatch.setattr(schemas, "RETRY_SECONDS", 600)
    mapping, gate.answer = waiting_mapper(gate.url), lambda path: (500, b"")
    assert all(outage(mapping, events([value])).trouble() for _ in range(20))
    assert len(gate.requests) == 1


def test_a_redirect_is_not_followed(gate, registry, value):
    with Gate(registry.get) as elsewhere:
        gate.answer = lambda path: (307, b"", ("Location", elsewhere.url + path.removeprefix(API)))
        assert "redirects" in str(outage(waiting_mapper(gate.url), events([value])))
        assert not elsewhere.requests


def lag(gate, registry):
    gate.answer = lambda path: NOT_FOUND if "/ids/" in path else registry.get(path)


def test_a_new_record_waits_for_a_registry_that_lags(gate, registry, value, monkeypatch):
    monkeypatch.setattr(schemas, "LAG_SECONDS", 600)
    mapping, fresh = waiting_mapper(gate.url), [Event(None, value, int(time.time() * 1000))]
    lag(gate, registry)
    error = outage(mapping, fresh)
    assert "lagging" in str(error)
    gate.answer = registry.get
    recovers(error, mapping, fresh)


def test_an_unknown_schema_is_a_dead_letter_in_the_end(gate, registry, value, monkeypatch):
    monkeypatch.setattr(schemas, "LAG_SECONDS", 0.3)
    mapping, from_the_future = waiting_mapper(gate.url), [Event(None, value, 2**42)]
    lag(gate, registry)
    error = outage(mapping, from_the_future)
    wait_for(lambda: error.trouble() is None, "the wait to end", pause=0.02)
    assert reasons(mapping.map(from_the_future)) == {0: "unknown_schema"}


def test_an_old_record_does_not_wait_and_its_schema_may_come(gate, registry, value, monkeypatch):
    mapping, old = waiting_mapper(gate.url), [Event(None, value, 10**12)]
    lag(gate, registry)
    for _ in range(5):
        assert reasons(mapping.map(old)) == {0: "unknown_schema"}
    assert sum("/ids/" in path for path, _ in gate.requests) == 1
    gate.answer, later = registry.get, time.time() + 2 * schemas.MISSING_SECONDS
    monkeypatch.setattr(schemas.time, "time", lambda: later)
    assert reasons(mapping.map(old)) == {}


def test_mutual_tls(tmp_path, registry, value):
    for name in ("server", "client"):
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", f"/CN={name}"]
        command += ["-addext", "subjectAltName=IP:127.0.0.1", "-passout", "pass:s3cret"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "client.crt")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key", "s3cret")
    with Gate(registry.get, tls) as gate:
        decoding = {"schema_registry": gate.url}
        for option, file, error in (
            ("ca", "server.crt", "not trusted: check --schema-registry-ca"),
            ("cert", "client.crt", "--schema-registry-cert"),
        ):
            with pytest.raises(MinerError, match=error):
                mapper(decoding).map(events([value]))
            decoding[f"schema_registry_{option}"] = tmp_path / file
        decoding["schema_registry_key"] = tmp_path / "client.key"
        with pytest.raises(InputError, match="KEY_PASSWORD"):
            mapper(decoding)
        decoding["schema_registry_key_password"] = "s3cret"
        assert len(mapper(decoding).map(events([value])).baskets) == 1


def test_a_password_is_in_no_repr():
    settings = DecodingSettings(schema_registry=f"https://me:{IN_URL}@registry:8081/path/")
    assert settings.schema_registry == "https://registry:8081/path"
    assert settings.schema_registry_password == PASSWORD and "s3cret" not in repr(settings)


@pytest.mark.parametrize(
    "url",
    [
        "me:s3cret@registry",
        "ftp://me:s3cret@registry",
        "https://me:s3cret/x@registry",
        "https://me:12/s3cret@registry",
        "https://me:s3cret#x@registry",
        "https://me:[s3cret]@registry",
        "https://me:s3cret\N{FULLWIDTH NUMBER SIGN}@registry",
        "https://s3cret@registry",
        "https://registry?password=s3cret",
        "https://one,https://me:s3cret@two",
        "https://me:s3cret@registry:99999",
    ],
)
def test_a_password_is_in_no_error(url):
    try:
        shown = repr(DecodingSettings(schema_registry=url))
    except InputError as error:
        shown = repr(error)
    assert "s3cret" not in shown
