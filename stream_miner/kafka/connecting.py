"""TLS and SASL options for a client, and the reason why a connection failed."""

import asyncio
import ssl
from typing import Any

from aiokafka import errors

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.patches.connections import try_once
from stream_miner.kafka.patches.pool import hosts_and_ports
from stream_miner.kafka.tls import broker_context
from stream_miner.kafka.tokens.cache import NoToken, tokens_for
from stream_miner.settings.kafka import KafkaSettings

_PROBE_SECONDS = 3


class Unreachable(MinerError):
    """Kafka cannot serve us just now. This may pass, so a service tries again."""


def addresses(settings: KafkaSettings) -> list[str]:
    if settings.brokers is None:
        raise InputError("give --brokers HOST:PORT, or set STREAM_MINER_BROKERS")
    return settings.brokers.split(",")


def security_options(settings: KafkaSettings) -> dict[str, Any]:
    """The keywords that every aiokafka client and connection takes."""
    protocol = "SSL" if settings.encrypted else "PLAINTEXT"
    options = {
        "security_protocol": f"SASL_{protocol}" if settings.logs_in else protocol,
        "ssl_context": broker_context(settings) if settings.encrypted else None,
    }
    if settings.uses_tokens:  # MSK takes its signed tokens as OAUTHBEARER too
        tokens = tokens_for(settings)
        return {**options, "sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": tokens}
    return {
        **options,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password,
    }


async def diagnose(settings: KafkaSettings) -> MinerError:
    """Why a client did not start, found by connecting to each address again."""
    if settings.uses_tokens:
        try:
            await tokens_for(settings).token()
        except NoToken as error:
            return _without_token(error)
    hosts = hosts_and_ports(addresses(settings))
    causes = await asyncio.gather(*(_probe(settings, host, port) for host, port in hosts))
    refusal = next((cause for cause in causes if isinstance(cause, InputError)), None)
    return refusal or Unreachable("; ".join(map(str, causes)))


async def _probe(settings: KafkaSettings, host: str, port: int) -> MinerError:
    broker = f"Kafka at {host}:{port}"
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            await try_once(host, port, security_options(settings))
    except NoToken as error:
        return _without_token(error)
    except errors.SaslAuthenticationFailed as error:
        return InputError(f"{broker} refused {_refused_login(settings, error)}")
    except errors.UnsupportedSaslMechanismError:
        return InputError(
            f"{broker} does not offer {settings.sasl_mechanism}: set --sasl-mechanism"
        )
    except errors.IllegalSaslStateError:
        flag = "--sasl-mechanism" if settings.uses_tokens else "--sasl-username"
        return InputError(f"{broker} does not use SASL: leave out {flag}")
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


def _without_token(error: NoToken) -> MinerError:
    kind = InputError if isinstance(error.failure, InputError) else Unreachable
    return kind(str(error.failure))


def _refused_login(settings: KafkaSettings, error: Exception) -> str:
    if not settings.uses_tokens:
        return (
            "the user name or password: "
            f"check --sasl-username, its password and --sasl-mechanism ({settings.sasl_mechanism})"
        )
    advice = "check its audience, issuer and scope, and --oauth-extensions"
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        advice = "check the AWS credentials, the region, and that they have kafka-cluster:Connect"
    return f"the token ({error.args[0]!r}): {advice}"


def _guess_mismatch(settings: KafkaSettings) -> str:
    guesses = ["does not use TLS" if settings.encrypted else "needs --tls"]
    if settings.encrypted:
        guesses.append("needs another --tls-cert" if settings.tls_cert else "needs --tls-cert")
    if not settings.logs_in:
        guesses.append("needs --sasl-username or a token")
    return "perhaps that port " + ", or ".join(guesses)
