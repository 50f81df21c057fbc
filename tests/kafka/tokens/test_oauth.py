"""OAUTHBEARER on a broker that checks signatures, and a message for each way that it fails."""

import base64
import traceback

import pytest

from stream_miner.errors import InputError
from stream_miner.kafka.clients import Unreachable
from stream_miner.settings.kafka import KafkaSettings
from tests.broker.cluster import free_ports
from tests.broker.token_server import CLIENT_SECRET, TokenServer, signed_token


def shown(caught, caplog):
    return caplog.text + "".join(traceback.format_exception(caught.value))


def test_client_credentials_log_in_and_nothing_secret_is_logged(log_in, server, requests, caplog):
    extensions = "logicalCluster=lkc-1,identityPoolId=pool-a,pool-b"
    login = server.login(oauth_scope="kafka read", oauth_extensions=extensions)
    for _ in range(2):
        assert log_in(**login)["brokers"]
    assert server.forms == [{"grant_type": "client_credentials", "scope": "kafka read"}]
    (token,) = server.issued
    sent = {each._request._payload for _, each in requests if hasattr(each, "_request")}
    fields = [f"auth=Bearer {token}", "logicalCluster=lkc-1", "identityPoolId=pool-a,pool-b"]
    assert sent == {"\x01".join(["n,,", *fields, "", ""]).encode()}
    assert "Authenticated via OAUTHBEARER" in caplog.text
    for secret in (token[-40:], CLIENT_SECRET, base64.b64encode(b"miner:").decode()):
        assert secret not in caplog.text + repr(KafkaSettings(**login))


@pytest.mark.parametrize("claims", [{"aud": "another"}, {"iss": "another"}, {"exp": 1}])
def test_a_token_that_the_broker_refuses_is_named(log_in, server, claims, caplog):
    server.claims = claims
    with pytest.raises(InputError, match=r"refused the token .*invalid_token.*audience") as caught:
        log_in(**server.login())
    assert not any(token[-40:] in shown(caught, caplog) for token in server.issued)


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        (None, InputError, r"refused the client \(invalid_client\): check --oauth-client-id"),
        ((401, CLIENT_SECRET), InputError, r"refused the client \(HTTP 401\)"),
        ((400, {"error": "invalid_scope"}), InputError, "check --oauth-scope"),
        ((404, {"error": CLIENT_SECRET}), InputError, "HTTP 404: check --oauth-token-url"),
        ((200, [CLIENT_SECRET]), InputError, "sent no token"),
        ((200, {"access_token": "a\x01b=c"}), InputError, "sent no token"),
        ((200, {"access_token": "a", "expires_in": 0}), Unreachable, "has expired"),
        ((503, {"error": "invalid_client"}), Unreachable, r"not available \(HTTP 503\)"),
        ((429, {}), Unreachable, "not available"),
    ],
)
def test_a_token_servers_refusal_is_named(log_in, server, reply, error, message, caplog):
    server.secret, server.reply = "another", reply and (*reply, {})
    with pytest.raises(error, match=message) as caught:
        log_in(**server.login())
    assert CLIENT_SECRET not in shown(caught, caplog)


def test_a_token_server_that_is_down_is_blamed_and_not_the_broker(log_in, server):
    (port,) = free_ports(1)
    with pytest.raises(Unreachable, match=f"^cannot reach the token server at 127.0.0.1:{port} "):
        log_in(**server.login(oauth_token_url=f"http://127.0.0.1:{port}"))


@pytest.mark.parametrize("status", [302, 307])
def test_the_secret_follows_no_redirect_and_no_proxy(log_in, server, status, monkeypatch):
    with TokenServer() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        server.reply = status, {}, {"Location": f"{other.url}/token"}
        with pytest.raises(InputError, match="a redirect, which is never followed"):
            log_in(**server.login())
        assert not other.forms


def test_the_token_server_has_a_ca_of_its_own(log_in, secure_kafka):
    with TokenServer(pem=secure_kafka.keys / "broker.pem") as server:
        with pytest.raises(InputError, match=r"token server .* not trusted.*--oauth-ca"):
            log_in(**server.login())
        assert not server.forms
        assert log_in(**server.login(oauth_ca=secure_kafka.keys / "ca.crt"))


def test_a_token_file_is_read_again_as_it_changes(log_in, tmp_path, no_pause, caplog):
    file, expired = tmp_path / "token", signed_token(-100)
    for text, message in [
        (None, "cannot read --oauth-token-file: No such file"),
        ("", "must hold one token"),
        (f"Bearer {expired}", "must hold one token"),
        (expired, r"expired 1\d\d s ago"),
        (signed_token(aud="another"), "refused the token"),
    ]:
        if text is not None:
            file.write_text(text)
        with pytest.raises(InputError, match=message) as caught:
            log_in(oauth_token_file=file)
        assert expired[-40:] not in shown(caught, caplog)
    file.write_text(signed_token() + "\n")
    assert log_in(oauth_token_file=file)


def test_a_port_without_oauth_is_named(log_in, server, secure_kafka):
    with pytest.raises(InputError, match="does not offer OAUTHBEARER"):
        log_in(**server.login(brokers=secure_kafka.login()["brokers"]))
    with pytest.raises(InputError, match="does not use SASL: leave out --sasl-mechanism"):
        log_in(**server.login(brokers=secure_kafka.address, tls_ca=None))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sasl_mechanism": None}, "--oauth-token-url needs --sasl-mechanism OAUTHBEARER"),
        ({"oauth_client_secret": None}, "needs --oauth-token-file, or else"),
        ({"oauth_token_file": "token"}, "not both"),
        ({"sasl_username": "miner"}, "takes no --sasl-username"),
        ({"oauth_ca": "ca.pem"}, "begins with https"),
        ({"oauth_token_url": "https://miner:hidden@127.0.0.1/"}, "no user name or password"),
        ({"oauth_token_url": "file:///hidden"}, "give https://HOST/PATH"),
        ({"oauth_token_url": "https://127.0.0.1:99999/"}, "give https://HOST/PATH"),
        ({"oauth_extensions": "auth=hidden"}, "give NAME=VALUE"),
        ({"oauth_extensions": ["pool=a\x01b=hidden"]}, "give NAME=VALUE"),
    ],
)
def test_settings_that_cannot_work_are_refused(changes, message):
    with pytest.raises(InputError, match=message) as caught:
        KafkaSettings(**TokenServer().login(**changes))
    assert "hidden" not in str(caught.value)
