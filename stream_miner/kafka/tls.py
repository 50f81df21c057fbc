"""TLS contexts. No error repeats a setting's value, which by mistake may be the key itself."""

import ssl
from functools import lru_cache

from stream_miner.errors import InputError
from stream_miner.settings.kafka import KafkaSettings


def trusting(ca_file: str | None, flag: str) -> ssl.SSLContext:
    """Checks certificates and host names, against this file or else the system's CAs."""
    try:
        context = ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise InputError(f"{flag} is not a readable PEM file: {error.strerror}") from None
    # Python 3.13 turns this on. It refuses certificates that lack an Authority Key Identifier,
    # as Strimzi's do, and that Kafka's own clients and earlier Pythons accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


@lru_cache(maxsize=4)  # loading CAs is slow, and clients share connections only with one context
def broker_context(settings: KafkaSettings) -> ssl.SSLContext:
    context = trusting(settings.tls_ca, "--tls-ca")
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
