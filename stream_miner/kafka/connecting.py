"""TLS and SASL options for a client, and the reason why a connection failed."""

import asyncio
import ssl
from functools import lru_cache
from typing import Any

from aiokafka import errors

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.patches.connections import try_once
from stream_miner.kafka.patches.pool import hosts_and_ports
from stream_miner.settings.kafka import KafkaSettings

_PROBE_SECONDS = 3


class Unreachable(MinerError):
    """Kafka does not answer. Unlike a refusal, this may heal: a service tries again."""


def addresses(settings: KafkaSettings) -> list[str]:
    if settings.brokers is None:
        raise InputError("give --brokers HOST:PORT, or set STREAM_MINER_BROKERS")
    return settings.brokers.split(",")


def security_options(settings: KafkaSettings) -> dict[str, Any]:
    """The keywords that every aiokafka client and connection takes."""
    protocol = "SSL" if settings.encrypted else "PLAINTEXT"
    return {
        "security_protocol": f"SASL_{protocol}" if settings.sasl_username else protocol,
        "ssl_context": _tls_context(settings) if settings.encrypted else None,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password,
    }


@lru_cache(maxsize=4)  # loading CAs is slow, and clients share connections only with one context
def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    # Neither error repeats the value, which by mistake may be the key itself.
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca or None)
    except OSError as error:
        raise InputError(f"--tls-ca is not a readable PEM file: {error.strerror}") from None
    if settings.tls_cert:
        try:
            # Given no password at all, OpenSSL would ask for one on the terminal.
            password = settings.tls_key_password or ""
            context.load_cert_chain(settings.tls_cert, settings.tls_key or None, password)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot load --tls-cert and --tls-key: {error}. "
                "Both are PEM files, and an encrypted key needs STREAM_MINER_TLS_KEY_PASSWORD"
            ) from None
    return context


async def diagnose(settings: KafkaSettings) -> MinerError:
    """Why a client did not start, found by connecting to each address again."""
    hosts = hosts_and_ports(addresses(settings))
    causes = await asyncio.gather(*(_probe(settings, host, port) for host, port in hosts))
    refusal = next((cause for cause in causes if isinstance(cause, InputError)), None)
    return refusal or Unreachable("; ".join(map(str, causes)))


async def _probe(settings: KafkaSettings, host: str, port: int) -> MinerError:
    broker = f"Kafka at {host}:{port}"
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            await try_once(host, port, security_options(settings))
    except errors.SaslAuthenticationFailed:
        return InputError(
            f"{broker} refused the user name or password: "
            f"check --sasl-username, its password and --sasl-mechanism ({settings.sasl_mechanism})"
        )
    except errors.UnsupportedSaslMechanismError:
        return InputError(
            f"{broker} does not offer {settings.sasl_mechanism}: set --sasl-mechanism"
        )
    except errors.IllegalSaslStateError:
        return InputError(f"{broker} does not use SASL: leave out --sasl-username")
    except ssl.SSLCertVerificationError as error:
        return InputError(
            f"the certificate of {broker} is not trusted ({error.verify_message}): "
            "check --tls-ca and the host name"
        )
    except TimeoutError:
        return Unreachable(f"{broker} does not answer: check --brokers")
    except (ssl.SSLError, ConnectionResetError, errors.KafkaError):
        # A broker that is starting or stopping does the same, so this is not called a refusal.
        return Unreachable(f"{broker} closed the connection: {_guess_mismatch(settings)}")
    except (OSError, UnicodeError) as error:
        return Unreachable(f"cannot reach {broker} ({error}): check --brokers")
    return Unreachable(f"{broker} answers, but the cluster is not ready")


def _guess_mismatch(settings: KafkaSettings) -> str:
    guesses = ["does not use TLS" if settings.encrypted else "needs --tls"]
    if settings.encrypted:
        guesses.append("needs another --tls-cert" if settings.tls_cert else "needs --tls-cert")
    if not settings.sasl_username:
        guesses.append("needs --sasl-username")
    return "perhaps that port " + ", or ".join(guesses)
