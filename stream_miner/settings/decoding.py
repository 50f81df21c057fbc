"""Where the schemas of Avro, Protobuf and JSON Schema events come from."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, setting

# The errors of urllib's parser would repeat a password.
_URL = re.compile(
    r"(?P<scheme>https?://)((?P<login>[^/?#\s]*)@)?"
    r"(?P<rest>([\w.-]+|\[[0-9a-f:.]+\])(:(?P<port>\d{1,5}))?(/[^?#@\s]*)?)",
    re.ASCII | re.IGNORECASE,
)


def _url(value: Any) -> str:
    # The value is not repeated: it may hold a password.
    match = _URL.fullmatch(str(value))
    if not match or int(match["port"] or 0) >= 2**16:
        raise ValueError(
            "give one URL such as https://HOST:PORT. In a password, write / ? # as %2F %3F %23"
        )
    return str(value).rstrip("/")


@dataclass(frozen=True)
class DecodingSettings(Settings):
    schema_registry: str | None = setting(
        None, _url, "Decode Avro, Protobuf and JSON Schema with this registry's schemas.", "URL"
    )
    schema_registry_username: str | None = setting(
        None, str, "Log in to the registry as this user, or with this API key.", "NAME"
    )
    schema_registry_password: str | None = setting(
        None, str, "Its password. Prefer STREAM_MINER_SCHEMA_REGISTRY_PASSWORD.", secret=True
    )
    schema_registry_ca: str | None = setting(
        None, str, "Trust these certificates (PEM) for the registry, not the system's.", "FILE"
    )
    schema_registry_cert: str | None = setting(
        None, str, "The client's certificate for the registry (PEM).", "FILE"
    )
    schema_registry_key: str | None = setting(
        None, str, "Its key, if that is not in the same file.", "FILE"
    )
    schema_registry_key_password: str | None = setting(
        None,
        str,
        "The key's password. Prefer STREAM_MINER_SCHEMA_REGISTRY_KEY_PASSWORD.",
        secret=True,
    )
    value_schema: str | None = setting(
        None,
        str,
        "With no registry: the values' schema, as .avsc, .proto or a Protobuf descriptor set.",
        "FILE",
    )
    message_type: str | None = setting(
        None, str, "The values' Protobuf message, if --value-schema has several.", "NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._take_login_from_url()
        url = self.schema_registry or ""
        if url and self.value_schema:
            raise InputError("give --schema-registry or --value-schema, not both")
        if self.message_type and not self.value_schema:
            raise InputError("--message-type needs --value-schema")
        if bool(self.schema_registry_username) != bool(self.schema_registry_password):
            raise InputError(
                "the registry's login needs both --schema-registry-username "
                "and STREAM_MINER_SCHEMA_REGISTRY_PASSWORD"
            )
        has_key = self.schema_registry_key or self.schema_registry_key_password
        if has_key and not self.schema_registry_cert:
            raise InputError("--schema-registry-key and its password need --schema-registry-cert")
        has_tls = self.schema_registry_ca or self.schema_registry_cert
        if has_tls and not url.lower().startswith("https:"):
            raise InputError("the registry's certificates need --schema-registry https://...")

    def _take_login_from_url(self) -> None:
        """The URL can then be shown. A login that is given by its own options wins."""
        url = _URL.fullmatch(self.schema_registry or "")
        if url and url["login"]:
            username, _, password = map(unquote, url["login"].partition(":"))
            found = {
                "schema_registry": url["scheme"] + url["rest"],
                "schema_registry_username": self.schema_registry_username or username,
                "schema_registry_password": self.schema_registry_password or password,
            }
            for name, value in found.items():
                object.__setattr__(self, name, value)
