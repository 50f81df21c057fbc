"""A broker with TLS, SASL and an authorizer. Its plain listener belongs to a superuser."""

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
from tests.broker.cluster import Cluster

# `miner` may do anything. `limited` may do only what a test grants.
PASSWORD = "s3cret-of-the-tests"
_SECURITY = "org.apache.kafka.common.security"
_SCRAM = f"{_SECURITY}.scram.ScramLoginModule required;"


class SecureCluster(Cluster):
    def __init__(self, keys):
        self.keys = keys
        super().__init__(
            listeners={"SECURE": "SASL_SSL", "SHA256": "SASL_SSL", "MUTUAL": "SSL"},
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
            "tls_ca": str(self.keys / "broker.crt"),
            "sasl_username": "miner",
            "sasl_password": PASSWORD,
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
        _certificate(keys, "broker", "-nodes", "-addext", "subjectAltName=IP:127.0.0.1")
        _certificate(keys, "miner", "-passout", f"pass:{PASSWORD}")
        pair = (keys / "broker.key").read_text() + (keys / "broker.crt").read_text()
        (keys / "broker.pem").write_text(pair)
        with SecureCluster(keys) as cluster:
            yield cluster


def _certificate(folder, name, *options):
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", f"/CN={name}"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    subprocess.run([*request, *files, *options], cwd=folder, check=True, capture_output=True)
