"""A broker with TLS, SASL, OAuth and an authorizer. Its plain listener belongs to a superuser."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.broker.client import wait_for
from tests.broker.cluster import QUICK_JVM, Cluster
from tests.broker.token_server import AUDIENCE, ISSUER, TokenServer

# `miner` may do anything. `limited` may do only what a test grants.
PASSWORD = "s3cret-of-the-tests"
_SECURITY = "org.apache.kafka.common.security"
_SCRAM = f"{_SECURITY}.scram.ScramLoginModule required;"
_OAUTH = f"{_SECURITY}.oauthbearer.OAuthBearer"


class SecureCluster(Cluster):
    def __init__(self, keys, jwks_url):
        self.keys = keys
        super().__init__(
            listeners={**dict.fromkeys(["SECURE", "SHA256", "OAUTH"], "SASL_SSL"), "MUTUAL": "SSL"},
            jvm=(*QUICK_JVM, f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={jwks_url}"),
            scram=[
                f"SCRAM-SHA-{bits}=[name={user},password={PASSWORD}]"
                for bits, user in ((512, "miner"), (512, "limited"), (256, "miner"))
            ],
            properties={
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": keys / "broker.pem",
                "ssl.truststore.type": "PEM",
                "ssl.truststore.location": keys / "miner.crt",
                "listener.name.mutual.ssl.client.auth": "required",
                "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
                "listener.name.secure.plain.sasl.jaas.config": (
                    f'{_SECURITY}.plain.PlainLoginModule required user_miner="{PASSWORD}";'
                ),
                "listener.name.secure.scram-sha-512.sasl.jaas.config": _SCRAM,
                "listener.name.sha256.sasl.enabled.mechanisms": "SCRAM-SHA-256",
                "listener.name.sha256.scram-sha-256.sasl.jaas.config": _SCRAM,
                "listener.name.oauth.sasl.enabled.mechanisms": "OAUTHBEARER",
                "listener.name.oauth.oauthbearer.sasl.jaas.config": (
                    f"{_OAUTH}LoginModule required;"
                ),
                "listener.name.oauth.oauthbearer.sasl.server.callback.handler.class": (
                    f"{_OAUTH}ValidatorCallbackHandler"
                ),
                "sasl.oauthbearer.jwks.endpoint.url": jwks_url,
                "sasl.oauthbearer.expected.audience": AUDIENCE,
                "sasl.oauthbearer.expected.issuer": ISSUER,
                "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users": "User:ANONYMOUS;User:miner;User:CN=miner",
                # As Kafka ships, so that a client which creates topics by accident is noticed.
                "auto.create.topics.enable": "true",
            },
        )

    def login(self, **changes):
        """The settings that reach the SASL listener."""
        return {
            "brokers": f"127.0.0.1:{self.ports['SECURE']}",
            "tls_ca": str(self.keys / "ca.crt"),
            "sasl_username": "miner",
            "sasl_password": PASSWORD,
            **changes,
        }

    def token_login(self, **changes):
        """The settings that reach the OAUTHBEARER listener, less a source of tokens."""
        return {
            "brokers": f"127.0.0.1:{self.ports['OAUTH']}",
            "tls_ca": str(self.keys / "ca.crt"),
            "sasl_mechanism": "OAUTHBEARER",
            **changes,
        }

    def grant(self, acls):
        """Let `limited` do exactly these: (resource type, name or prefix*, operation)."""
        any_acl = (None, ResourcePatternType.ANY, None, None, AclOperation.ANY)
        everything = AclBindingFilter(ResourceType.ANY, *any_acl, AclPermissionType.ANY)
        self.admin.delete_acls([everything])[everything].result()
        bindings = [
            AclBinding(
                ResourceType[resource],
                name.removesuffix("*"),
                ResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"],
                "User:limited",
                "*",
                AclOperation[operation],
                AclPermissionType.ALLOW,
            )
            for resource, name, operation in acls
        ]
        for created in self.admin.create_acls(bindings).values() if bindings else ():
            created.result()
        wait_for(lambda: set(self.admin.describe_acls(everything).result()) == set(bindings))


@contextmanager
def secure_cluster():
    with tempfile.TemporaryDirectory() as folder:
        keys = Path(folder)
        _certificate(keys, "ca", "-nodes", "-addext", "keyUsage=keyCertSign")
        # As Strimzi makes them: signed by the cluster's CA, with no Authority Key Identifier.
        extensions = [
            "subjectAltName=IP:127.0.0.1",
            "basicConstraints=CA:FALSE",
            "authorityKeyIdentifier=none",
        ]
        signed = ["-CA", "ca.crt", "-CAkey", "ca.key", *(f"-addext={each}" for each in extensions)]
        _certificate(keys, "broker", "-nodes", *signed)
        _certificate(keys, "miner", "-passout", f"pass:{PASSWORD}")
        pair = (keys / "broker.key").read_text() + (keys / "broker.crt").read_text()
        (keys / "broker.pem").write_text(pair)
        with TokenServer() as issuer, SecureCluster(keys, f"{issuer.url}/jwks") as cluster:
            yield cluster


def _certificate(folder, name, *options):
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", f"/CN={name}"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    subprocess.run([*request, *files, *options], cwd=folder, check=True, capture_output=True)
