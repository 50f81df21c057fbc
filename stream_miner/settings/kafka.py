"""How to reach Kafka, and the names of an app's topics."""

import re
from dataclasses import dataclass, fields
from typing import Any

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, flag_of, one_of, setting, switch, texts, whole

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?", re.ASCII)
_EXTENSION = re.compile(r"(?!auth=)[A-Za-z]+=[ -~]+")  # RFC 7628, section 3.1
_TOKEN_MECHANISMS = ("OAUTHBEARER", "AWS_MSK_IAM")


def _brokers(value: Any) -> str:
    addresses = [each.strip() for part in texts(value) for each in str(part).split(",")]
    for address in addresses:
        match = _ADDRESS.fullmatch(address)
        # The value is not repeated: a pasted URL may hold a password.
        if not match or not 0 < int(match[1] or 9092) < 2**16:
            raise ValueError("give HOST:PORT, or several with commas between, and no scheme")
    return ",".join(addresses)


def _token_url(value: Any) -> str:
    url = str(value).strip()
    match = re.fullmatch(r"https?://([^/?#]+)[!-~]*", url)
    address = _ADDRESS.fullmatch(match[1]) if match else None
    # Errors name the host, so a password must not hide in it.
    if not address or not 0 < int(address[1] or 443) < 2**16:
        raise ValueError("give https://HOST/PATH, with no user name or password in it")
    return url


def _extensions(value: Any) -> tuple[str, ...]:
    # A comma that no name follows is part of a value, as in a list of identity pools.
    pairs = [pair for part in texts(value) for pair in re.split(r", *(?=\w+=)", str(part))]
    if not all(map(_EXTENSION.fullmatch, pairs)):
        raise ValueError("give NAME=VALUE, or several with commas between. A name has only letters")
    return tuple(pairs)


def topic_name(value: Any, longest: int = 249) -> str:
    name = str(value)
    if not re.fullmatch(r"[A-Za-z0-9._-]+", name) or len(name) > longest or name in (".", ".."):
        raise ValueError(f"{value!r} must be 1 to {longest} letters, digits, '.', '_' or '-'")
    return name


@dataclass(frozen=True)
class KafkaSettings(Settings):
    brokers: str | None = setting(
        None, _brokers, "Kafka brokers, with commas between them.", "HOST:PORT"
    )
    app: str = setting(
        "stream-miner",
        lambda value: topic_name(value, 200),
        "Names the consumer groups, and the topics that hold the state.",
        "NAME",
    )
    replication_factor: int | None = setting(
        None,
        whole(1, 32767),
        "Replicas of the topics that are created. "
        "Default: the broker's, raised to 3 or to the number of brokers.",
        "N",
    )
    tls: bool = setting(False, switch, "Connect with TLS. Any other --tls option implies it.")
    tls_ca: str | None = setting(
        None, str, "Trust these certificates (PEM) in place of the system's.", "FILE"
    )
    tls_cert: str | None = setting(None, str, "The client's certificate (PEM).", "FILE")
    tls_key: str | None = setting(None, str, "Its key, if that is not in the same file.", "FILE")
    tls_key_password: str | None = setting(
        None, str, "The key's password. Prefer STREAM_MINER_TLS_KEY_PASSWORD.", secret=True
    )
    sasl_mechanism: str = setting(
        "SCRAM-SHA-512",
        one_of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", *_TOKEN_MECHANISMS),
        "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM.",
        "NAME",
    )
    sasl_username: str | None = setting(None, str, "Log in with SASL as this user.", "NAME")
    sasl_password: str | None = setting(
        None, str, "The user's password. Prefer STREAM_MINER_SASL_PASSWORD.", secret=True
    )
    oauth_token_url: str | None = setting(
        None, _token_url, "Get OAUTHBEARER's tokens here, for client credentials.", "URL"
    )
    oauth_client_id: str | None = setting(None, str, "The client's id at the token server.", "ID")
    oauth_client_secret: str | None = setting(
        None, str, "The client's secret. Prefer STREAM_MINER_OAUTH_CLIENT_SECRET.", secret=True
    )
    oauth_scope: str | None = setting(None, str, "Scopes to ask for, with spaces between them.")
    oauth_ca: str | None = setting(
        None, str, "Trust these certificates (PEM) for the token server, not the system's.", "FILE"
    )
    oauth_token_file: str | None = setting(
        None, str, "Read OAUTHBEARER's token from this file, and again as it changes.", "FILE"
    )
    oauth_extensions: tuple[str, ...] | None = setting(
        None, _extensions, "SASL extensions for the broker, with commas between them.", "NAME=VALUE"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_token_options()
        if bool(self.sasl_username) != bool(self.sasl_password):
            raise InputError("SASL needs both --sasl-username and STREAM_MINER_SASL_PASSWORD")
        if (self.tls_key or self.tls_key_password) and not self.tls_cert:
            raise InputError("--tls-key and its password need --tls-cert")

    def _check_token_options(self) -> None:
        names = (each.name for each in fields(self) if each.name.startswith("oauth_"))
        given = [name for name in names if getattr(self, name)]
        if self.uses_tokens and (self.sasl_username or self.sasl_password):
            raise InputError(f"{self.sasl_mechanism} takes no --sasl-username and no password")
        if self.sasl_mechanism != "OAUTHBEARER":
            if given:
                raise InputError(f"{flag_of(given[0])} needs --sasl-mechanism OAUTHBEARER")
        elif self.oauth_token_file:
            for name in given:
                if name not in ("oauth_token_file", "oauth_extensions"):
                    raise InputError(f"give {flag_of(name)} or --oauth-token-file, not both")
        elif not (self.oauth_token_url and self.oauth_client_id and self.oauth_client_secret):
            raise InputError(
                "OAUTHBEARER needs --oauth-token-file, or else --oauth-token-url, "
                "--oauth-client-id and STREAM_MINER_OAUTH_CLIENT_SECRET"
            )
        elif self.oauth_ca and not self.oauth_token_url.startswith("https:"):
            raise InputError("--oauth-ca needs an --oauth-token-url that begins with https")

    @property
    def uses_tokens(self) -> bool:
        return self.sasl_mechanism in _TOKEN_MECHANISMS

    @property
    def logs_in(self) -> bool:
        return self.uses_tokens or bool(self.sasl_username)

    @property
    def encrypted(self) -> bool:
        return (
            self.tls or bool(self.tls_ca or self.tls_cert) or self.sasl_mechanism == "AWS_MSK_IAM"
        )

    @property
    def routed(self) -> str:
        return f"{self.app}-routed"

    @property
    def snapshots(self) -> str:
        return f"{self.app}-snapshots"

    @property
    def progress(self) -> str:
        return f"{self.app}-progress"

    @property
    def dead_letters(self) -> str:
        return f"{self.app}-dead-letters"

    @property
    def results(self) -> str:
        return f"{self.app}-results"
