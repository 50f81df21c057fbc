"""How to reach Kafka, and the names of an app's topics."""

import re
from dataclasses import dataclass
from typing import Any

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, one_of, setting, switch, texts, whole

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?", re.ASCII)


def _brokers(value: Any) -> str:
    addresses = [each.strip() for part in texts(value) for each in str(part).split(",")]
    for address in addresses:
        match = _ADDRESS.fullmatch(address)
        # The value is not repeated: a pasted URL may hold a password.
        if not match or not 0 < int(match[1] or 9092) < 2**16:
            raise ValueError("give HOST:PORT, or several with commas between, and no scheme")
    return ",".join(addresses)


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
        one_of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
        "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.",
        "NAME",
    )
    sasl_username: str | None = setting(None, str, "Log in with SASL as this user.", "NAME")
    sasl_password: str | None = setting(
        None, str, "The user's password. Prefer STREAM_MINER_SASL_PASSWORD.", secret=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.sasl_username) != bool(self.sasl_password):
            raise InputError("SASL needs both --sasl-username and STREAM_MINER_SASL_PASSWORD")
        if (self.tls_key or self.tls_key_password) and not self.tls_cert:
            raise InputError("--tls-key and its password need --tls-cert")

    @property
    def encrypted(self) -> bool:
        return self.tls or bool(self.tls_ca or self.tls_cert)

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
