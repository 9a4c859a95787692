"""A real broker with a listener for each way to sign in, which denies all that is not granted."""

import argparse
import asyncio
import base64
import json
import os
import shlex
import time
from unittest import mock

import trustme
from aiokafka.protocol.admin import CreateAclsRequest_v1, DescribeAclsRequest
from cryptography.hazmat.primitives import serialization

from inner_speech.bus import Connection
from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import OPERATIONS
from inner_speech.bus.rights import Role
from inner_speech.operations.topics.acls import acl_commands
from inner_speech.sandbox.broker import QUICK, LocalBroker
from inner_speech.sandbox.worker import local_connection

USERS = (*Role, "nobody")
WAYS = ("mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
KEY_PASSWORD = "open-sesame-key"

_LISTENERS = {
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "MISNAMED": "SSL",
    "SASL": "SASL_SSL",
    "BRIEF": "SASL_SSL",
    "CLEAR": "SASL_PLAINTEXT",
    "ASTRAY": "PLAINTEXT",
}
_KINDS = {"topic": 2, "group": 3, "transactional_id": 5}
_PATTERNS = {"literal": 3, "prefixed": 4}
_DENY, _ALLOW = 2, 3


def password_of(user):
    return f"s3cret-of-{user}"


def token_of(user, seconds=3600):
    """Unsigned, as Kafka's built-in validator takes them."""
    now = int(time.time())
    parts = {"alg": "none"}, {"sub": user, "iat": now - 7200, "exp": now + seconds}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return ".".join(part.rstrip("=") for part in encoded) + "."


def _key_of(leaf, password=None):
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
    lock = serialization.NoEncryption()
    if password:
        lock = serialization.BestAvailableEncryption(password.encode())
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)


def _module(name, **options):
    settings = " ".join(f'{key}="{value}"' for key, value in options.items())
    return f"org.apache.kafka.common.security.{name}LoginModule required {settings};"


def parse_acls(command):
    """The ACLs that one `kafka-acls.sh` command adds, as Kafka's protocol has them."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--add", action="store_true", required=True)
    parser.add_argument("--resource-pattern-type", default="literal")
    for flag in ("--bootstrap-server", "--allow-principal", "--command-config"):
        parser.add_argument(flag)
    for flag in ("--operation", "--topic", "--group", "--transactional-id"):
        parser.add_argument(flag, action="append", default=[])
    program, *words = shlex.split(command)
    assert program == "kafka-acls.sh"
    given = parser.parse_args(words)
    pattern, who = _PATTERNS[given.resource_pattern_type], given.allow_principal
    return [
        (code, name, pattern, who, "*", OPERATIONS[operation], _ALLOW)
        for kind, code in _KINDS.items()
        for name in getattr(given, kind)
        for operation in given.operation
    ]


class _Batch:
    """aiokafka's own request holds one ACL."""

    def __init__(self, acls):
        self.prepare = lambda _: CreateAclsRequest_v1(acls)


async def add_acls(address, acls):
    async with admin_client(local_connection(address), 60) as admin:
        answer = await admin._send_request(_Batch(acls))
        assert not any(code for code, _ in answer.creation_responses)
        last = DescribeAclsRequest(*acls[-1])
        async with asyncio.timeout(60):
            for broker in (await admin.describe_cluster())["brokers"]:
                while not (await admin._send_request(last, broker["node_id"])).resources:
                    await asyncio.sleep(0.02)


def grant(address, prefix, roles, but=lambda acl: False):
    connection = Connection(broker=address, prefix=prefix)
    commands = [c for role in roles for c in acl_commands(role, connection, f"User:{role}")]
    asyncio.run(add_acls(address, [acl for c in commands for acl in parse_acls(c) if not but(acl)]))


class SecuredKafka(LocalBroker):
    """Whoever gives no name, as on the plain listener, is its administrator."""

    def __init__(self, folder, astray):
        """`astray` is the wrong address that one listener advertises."""
        self.astray = astray
        self.folder, self.authority = folder, trustme.CA()
        self.ca_file = self.write("ca.pem", self.authority.cert_pem.bytes())
        plain = _module("plain.Plain", **{f"user_{user}": password_of(user) for user in USERS})
        bearer = _module("oauthbearer.OAuthBearer", unsecuredLoginStringClaim_sub="broker")
        super().__init__(
            listeners=_LISTENERS,
            jvm_options=(*QUICK, "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=info"),
            format_options=[
                f"--add-scram=SCRAM-SHA-{bits}=[name={user},password={password_of(user)}]"
                for user in USERS
                for bits in (256, 512)
            ],
            properties={
                "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "allow.everyone.if.no.acl.found": "false",
                "super.users": "User:ANONYMOUS",
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": self._store("127.0.0.1"),
                "listener.name.misnamed.ssl.keystore.location": self._store("other.example"),
                "ssl.truststore.type": "PEM",
                "ssl.truststore.location": self.ca_file,
                "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/",
                "listener.name.mutual.ssl.client.auth": "required",
                "sasl.enabled.mechanisms": ",".join(WAYS[1:]),
                "listener.name.sasl.plain.sasl.jaas.config": plain,
                "listener.name.sasl.scram-sha-256.sasl.jaas.config": _module("scram.Scram"),
                "listener.name.sasl.scram-sha-512.sasl.jaas.config": _module("scram.Scram"),
                "listener.name.sasl.oauthbearer.sasl.jaas.config": bearer,
                "listener.name.brief.sasl.enabled.mechanisms": "OAUTHBEARER",
                "listener.name.brief.oauthbearer.sasl.jaas.config": bearer,
                "listener.name.brief.oauthbearer.connections.max.reauth.ms": 3000,
                "listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
                "listener.name.clear.plain.sasl.jaas.config": plain,
            },
        )

    def _settings(self, quorum):
        settings = super()._settings(quorum)
        advertised = settings["advertised.listeners"].replace(self.addresses["ASTRAY"], self.astray)
        return settings | {"advertised.listeners": advertised}

    def write(self, name, content):
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def _store(self, host):
        leaf = self.authority.issue_cert(host)
        return self.write(f"{host}.pem", _key_of(leaf) + leaf.cert_chain_pems[0].bytes())

    def certificate(self, user, authority=None):
        leaf = (authority or self.authority).issue_cert(f"{user}.example", common_name=str(user))
        name = f"{user}-{'foreign' if authority else 'own'}"
        return {
            "ssl_cert_file": self.write(f"{name}.pem", leaf.cert_chain_pems[0].bytes()),
            "ssl_key_file": self.write(f"{name}.key", _key_of(leaf, KEY_PASSWORD)),
            "ssl_key_password": KEY_PASSWORD,
        }

    def settings(self, user, way="SCRAM-SHA-512"):
        """For a `Connection`."""
        if way.endswith("TLS"):
            mutual = way == "mutual TLS"
            return {
                "broker": self.addresses["MUTUAL" if mutual else "TLS"],
                "security_protocol": "SSL",
                "ssl_ca_file": self.ca_file,
                **(self.certificate(user) if mutual else {}),
            }
        secret = {"sasl_username": str(user), "sasl_password": password_of(user)}
        if way == "OAUTHBEARER":
            secret = {"sasl_token_file": self.write(f"{user}.jwt", f"{token_of(user)}\n".encode())}
        return {
            "broker": self.addresses["SASL"],
            "security_protocol": "SASL_SSL",
            "ssl_ca_file": self.ca_file,
            "sasl_mechanism": way,
            **secret,
        }

    def grant(self, prefix, *roles, but=lambda acl: False):
        """Adds what `topics acls` prints for each role, to the user of that name."""
        grant(self.address, prefix, roles, but)

    def deny(self, user, operation, topic):
        where = _KINDS["topic"], topic, _PATTERNS["literal"]
        asyncio.run(
            add_acls(self.address, [(*where, f"User:{user}", "*", OPERATIONS[operation], _DENY)])
        )

    def denials(self, prefix):
        """What the broker has logged."""
        lines = self.log.read_text().splitlines()
        return [line for line in lines if " is Denied " in line and f":{prefix}." in line]


def variables(settings):
    return {f"INNER_SPEECH_{name.upper()}": str(value) for name, value in settings.items()}


def environment(settings):
    return mock.patch.dict(os.environ, variables(settings))
