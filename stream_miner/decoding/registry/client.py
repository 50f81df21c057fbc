"""Fetches a schema and all that it refers to, from the configured registry and nowhere else."""

import ssl
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
import msgspec

from stream_miner.decoding.decoder import DecoderUnavailableError
from stream_miner.decoding.framing import SchemaId
from stream_miner.errors import InputError
from stream_miner.settings.decoding import DecodingSettings

_REPLY_SECONDS = 10
_MOST_BYTES = 16 * 2**20
_MOST_REFERENCES = 500


class _Reference(msgspec.Struct, frozen=True):
    name: str
    subject: str
    version: int


class _SchemaReply(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[_Reference] | None = None


class SchemaText(NamedTuple):
    format: str  # AVRO, PROTOBUF or JSON
    text: str
    references: dict[str, str]  # by name, each after those that it refers to


class RegistryClient:
    """It raises DecoderUnavailableError for whatever is not the fault of one record."""

    def __init__(self, settings: DecodingSettings) -> None:
        self.name = f"the schema registry at {settings.schema_registry}"
        self._url, self._tls = settings.schema_registry, _tls_context(settings)
        self._headers = {"Accept": "application/vnd.schemaregistry.v1+json, application/json"}
        if settings.schema_registry_username:
            login = f"{settings.schema_registry_username}:{settings.schema_registry_password}"
            self._headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        timeout = aiohttp.ClientTimeout(total=_REPLY_SECONDS)
        async with aiohttp.ClientSession(headers=self._headers, timeout=timeout) as self._session:
            yield

    async def fetch(self, schema_id: SchemaId) -> SchemaText:
        """Raises LookupError if the registry lacks it, and ValueError if it cannot be used."""
        kind = "ids" if isinstance(schema_id, int) else "guids"
        root = await self._schema(f"/schemas/{kind}/{schema_id}", f"schema {schema_id}")
        found = SchemaText(root.schema_type or "AVRO", root.schema, {})
        seen: set[_Reference] = set()

        async def follow(reply: _SchemaReply) -> None:
            for each in reply.references or ():
                if each not in seen:
                    seen.add(each)
                    if len(seen) > _MOST_REFERENCES:
                        raise ValueError(f"it has over {_MOST_REFERENCES} references")
                    # Records outlive their subjects, which are at first only marked as deleted.
                    path = f"/subjects/{quote(each.subject, safe='')}/versions/{each.version}"
                    what = f"version {each.version} of {each.subject!r}, for schema {schema_id}"
                    referred = await self._schema(f"{path}?deleted=true", what)
                    await follow(referred)
                    found.references[each.name] = referred.schema

        if found.format != "JSON":  # which is read without its schema
            await follow(root)
        return found

    async def _schema(self, path: str, what: str) -> _SchemaReply:
        status, body = await self._get(path)
        if status == 200:
            with suppress(msgspec.DecodeError, ValueError):
                return msgspec.json.decode(body, type=_SchemaReply)
        elif status in (400, 404, 422) and await self._is_registry():
            raise LookupError(f"{self.name} has no {what}")
        raise DecoderUnavailableError(f"{self.name} {_trouble(status, what)}")

    async def _is_registry(self) -> bool:
        """A wrong URL, or a proxy whose registry is gone, also says "not found"."""
        status, body = await self._get("/schemas/types")
        with suppress(msgspec.DecodeError, ValueError):
            return status == 200 and "AVRO" in msgspec.json.decode(body, type=list[str])
        return False

    async def _get(self, path: str) -> tuple[int, bytes]:
        """Neither a reply's text nor a request's headers go into an error."""
        url, body = f"{self._url}{path}", b""
        try:
            async with self._session.get(url, ssl=self._tls, allow_redirects=False) as reply:
                while len(body) <= _MOST_BYTES and (more := await reply.content.readany()):
                    body += more
                return reply.status, body
        except TimeoutError:
            trouble = f"does not answer within {_REPLY_SECONDS} s"
        except aiohttp.ClientConnectorCertificateError:
            trouble = "is not trusted: check --schema-registry-ca and the host name"
        except aiohttp.ClientConnectorError as error:
            trouble = f"cannot be reached ({error.os_error})"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            trouble = (
                f"broke the connection ({type(error).__name__}): "
                "it may be restarting, or need https or --schema-registry-cert"
            )
        raise DecoderUnavailableError(f"{self.name} {trouble}")


def _trouble(status: int, what: str) -> str:
    if status in (401, 403):
        return (
            f"refuses to give us {what} (HTTP {status}): check --schema-registry-username, "
            "its password and its rights"
        )
    if status >= 500 or status == 429:
        return f"cannot give {what} now (HTTP {status})"
    if 300 <= status < 400:
        return f"redirects (HTTP {status}), which is not followed: give the final URL"
    return f"does not answer as a registry does (HTTP {status}): check the URL and its path"


def _tls_context(settings: DecodingSettings) -> ssl.SSLContext:
    # The error does not repeat the values, one of which may by mistake be the key itself.
    try:
        context = ssl.create_default_context(cafile=settings.schema_registry_ca or None)
        if settings.schema_registry_cert:
            # Given no password at all, OpenSSL would ask for one on the terminal.
            key, password = settings.schema_registry_key, settings.schema_registry_key_password
            context.load_cert_chain(settings.schema_registry_cert, key or None, password or "")
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot load --schema-registry-ca, -cert or -key: {error}. All are PEM files, and "
            "an encrypted key needs STREAM_MINER_SCHEMA_REGISTRY_KEY_PASSWORD"
        ) from None
    return context
