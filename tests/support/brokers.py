"""Real MQTT and Kafka brokers on loopback, for a `with` statement, and listeners to them."""

import base64
import contextlib
import fnmatch
import json
import os
import signal
import socket
import subprocess
import threading
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import confluent_kafka
import paho.mqtt.client as mqtt
import pytest

from support.places import ROOT

HOST = "127.0.0.1"
# Far beyond what a server needs to start or stop, even on a busy machine.
PATIENCE = 120


def program(name):
    """The path of one that scripts/lib/services.sh gets. Without it the test is skipped."""
    path = ROOT / ".deps" / "bin" / name
    if not path.exists():
        pytest.skip(f"needs {path}")
    return path


def check(*command):
    finished = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def make_certificate(folder, name, authority=None):
    """Returns it and its key. With no `authority`, which is such a pair, it is one itself."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-config", os.devnull, "-subj", f"/CN={name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    if authority:
        command += ["-CA", authority[0], "-CAkey", authority[1]]
        extensions = [f"subjectAltName=IP:{HOST}", "extendedKeyUsage=serverAuth,clientAuth"]
    else:
        extensions = ["basicConstraints=critical,CA:true", "keyUsage=critical,keyCertSign"]
    for extension in extensions:
        command += ["-addext", extension]
    check(*command, "-out", certificate, "-keyout", key)
    return certificate, key


class Server:
    """A process that keeps its ports and its folder from one start to the next."""

    def __init__(self, folder):
        # A folder of its own lets a test give one folder to several servers.
        self.folder = Path(folder).absolute() / f"{type(self).__name__}-{uuid.uuid4().hex[:8]}"
        self.folder.mkdir(parents=True)
        self.log = self.folder / "server.log"
        self.process = None
        self.cleanup = contextlib.ExitStack()
        self.port = self.reserve_port()

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def reserve_port(self):
        """A bound socket refuses connections, and keeps others off a stopped server's port."""
        holder = self.cleanup.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        return holder.getsockname()[1]

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.cleanup.close()

    @property
    def said(self):
        """Since the last start."""
        return self.log.read_text(errors="replace")

    def start(self):
        assert not self.process, "It is running already"
        command = self.command()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder
            )
        deadline = time.monotonic() + PATIENCE
        while not self.is_ready():
            assert self.process.poll() is None, f"{command[0]} ended:\n{self.said[-3000:]}"
            assert time.monotonic() < deadline, f"{command[0]} is not ready:\n{self.said[-3000:]}"
            time.sleep(0.05)

    def stop(self):
        """In good order, so that it saves what it has."""
        self.process.terminate()
        self.thaw()
        self.process.wait(PATIENCE)
        self.process = None

    def freeze(self):
        """Its connections stay open, and get no answer."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Message(NamedTuple):
    topic: str
    key: bytes | None
    payload: bytes


class Listener:
    def __init__(self, broker, topic):
        self.broker, self.topic = broker, topic
        self.messages = []

    def wait_for(self, predicate, timeout=60):
        """Returns the messages for which it held."""
        deadline = time.monotonic() + timeout
        while not predicate(messages := list(self.messages)):
            if time.monotonic() > deadline:
                last = "".join(f"  {repr(message)[:400]}\n" for message in messages[-3:])
                pytest.fail(
                    f"After {timeout} s, the {len(messages)} messages on {self.topic} are not "
                    f"what the test waits for. The last are:\n{last}"
                    f"The broker said:\n{self.broker.said[-1500:]}"
                )
            time.sleep(0.05)
        return messages


class Broker(Server):
    """`users` has passwords by name."""

    scheme = None

    def __init__(self, folder, tls, users):
        super().__init__(folder)
        self.tls, self.users = tls, users or {}
        self.ca = self.certificate = self.key = None
        if tls:
            self.authority = make_certificate(self.folder, "authority")
            self.identity = make_certificate(self.folder, "broker", self.authority)
            self.ca = str(self.authority[0])

    def uri(self, topic):
        return f"{self.scheme}{'s' if self.tls else ''}://{HOST}:{self.port}/{topic}"


class Mosquitto(Broker):
    """Client certificates imply TLS. Listeners log in as the first of the users."""

    scheme = "mqtt"

    def __init__(self, folder, tls=False, users=None, client_certificates=False, extra_config=""):
        self.program = program("mosquitto")
        super().__init__(folder, tls or client_certificates, users)
        lines = [
            # Only root heeds this, and would otherwise become a user who cannot read the folder.
            "user root",
            "persistence true",
            "max_queued_messages 0",
            f"listener {self.port} {HOST}",
            f"allow_anonymous {'false' if users else 'true'}",
        ]
        if users:
            passwords = self.folder / "passwords"
            passwords.touch(0o600)
            for name, password in users.items():
                check(program("mosquitto_passwd"), "-b", passwords, name, password)
            lines.append("password_file passwords")
        if self.tls:
            lines += ["cafile authority.crt", "certfile broker.crt", "keyfile broker.key"]
        if client_certificates:
            client = make_certificate(self.folder, "client", self.authority)
            self.certificate, self.key = map(str, client)
            lines.append("require_certificate true")
        (self.folder / "mosquitto.conf").write_text("\n".join([*lines, extra_config, ""]))

    def command(self):
        return [self.program, "-c", "mosquitto.conf"]

    def listen(self, topic):
        """To what is published from now on. The topic may have + and #."""
        return MqttListener(self, topic)


class MqttListener(Listener):
    def __init__(self, broker, topic):
        super().__init__(broker, topic)
        self.by_id = {}
        subscribed = threading.Event()
        name = f"listener-{uuid.uuid4().hex[:8]}"
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, name, clean_session=False)
        if broker.users:
            client.username_pw_set(*next(iter(broker.users.items())))
        if broker.tls:
            client.tls_set(broker.ca, broker.certificate, broker.key)
        client.reconnect_delay_set(0.1, 0.5)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = self.receive
        client.connect(HOST, broker.port)
        # Once only: the session keeps it, and another would bring retained messages again.
        client.subscribe(topic, qos=1)
        client.loop_start()
        broker.cleanup.callback(client.loop_stop)
        broker.cleanup.callback(client.disconnect)
        assert subscribed.wait(PATIENCE), broker.said

    def receive(self, _client, _data, packet):
        message = Message(packet.topic, None, packet.payload)
        # Leaving out the broker's own repeats means that any duplicate is the publisher's.
        if not (packet.dup and self.by_id.get(packet.mid) == message):
            self.by_id[packet.mid] = message
            self.messages.append(message)


class Kafka(Broker):
    """One node in KRaft mode. Users log in with SASL PLAIN."""

    scheme = "kafka"

    def __init__(self, folder, tls=False, users=None, settings=None):
        jars = ROOT / ".deps" / "kafka"
        if not jars.is_dir():
            pytest.skip(f"needs {jars}, which scripts/test --all gets")
        super().__init__(folder, tls, users)
        # The quick compiler alone starts it sooner.
        self.java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self.java += ["-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true", "-cp", jars / "*"]
        self.inner_port, controller_port = self.reserve_port(), self.reserve_port()
        protocol = ("SASL_" if users else "") + ("SSL" if tls else "PLAINTEXT")
        listeners = f"OUTER://{HOST}:{self.port},INNER://{HOST}:{self.inner_port}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{controller_port}",
            "controller.listener.names": "CONTROL",
            "inter.broker.listener.name": "INNER",
            "listeners": f"{listeners},CONTROL://{HOST}:{controller_port}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"OUTER:{protocol},INNER:PLAINTEXT,CONTROL:PLAINTEXT",
            "log.dirs": "data",
            "num.partitions": 3,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            # The default is 128 MB.
            "log.cleaner.dedupe.buffer.size": 2 << 20,
        } | (settings or {})
        if tls:
            (self.folder / "broker.pem").write_text("".join(p.read_text() for p in self.identity))
            settings |= {"ssl.keystore.type": "PEM", "ssl.keystore.location": "broker.pem"}
        if users:
            module = "org.apache.kafka.common.security.plain.PlainLoginModule"
            accounts = " ".join(f"{quoted('user_' + n)}={quoted(p)}" for n, p in users.items())
            settings["sasl.enabled.mechanisms"] = "PLAIN"
            settings["listener.name.outer.plain.sasl.jaas.config"] = (
                f"{module} required {accounts};"
            )
        # Java's properties have the escapes of JSON.
        lines = (f"{name}={json.dumps(str(value))[1:-1]}\n" for name, value in settings.items())
        config = self.folder / "server.properties"
        config.write_text("".join(lines))

        cluster = base64.urlsafe_b64encode(b"nnpipe's cluster").decode().rstrip("=")
        tool = [*self.java, "kafka.tools.StorageTool", "format", "-t", cluster, "-c", config]
        check("env", "--chdir", self.folder, *tool)

    def command(self):
        return [*self.java, "kafka.Kafka", "server.properties"]

    def is_ready(self):
        return "Kafka Server started" in self.said

    def listen(self, topic):
        """From the topic's beginning, and without creating it. The topic may have *.

        Messages are in order within a partition, and so for each key.
        """
        return KafkaListener(self, topic)


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


class KafkaListener(Listener):
    def __init__(self, broker, topic):
        super().__init__(broker, topic)
        self.closing = threading.Event()
        self.assigned = set()
        self.consumer = confluent_kafka.Consumer(
            {
                "bootstrap.servers": f"{HOST}:{broker.inner_port}",
                "group.id": uuid.uuid4().hex,
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "fetch.wait.max.ms": 50,
                "reconnect.backoff.max.ms": 500,
                "topic.metadata.refresh.interval.ms": 1000,
                "log_level": 0,
            }
        )
        thread = threading.Thread(target=self.read, daemon=True)
        thread.start()
        broker.cleanup.callback(thread.join)
        broker.cleanup.callback(self.closing.set)

    def read(self):
        while not self.closing.is_set():
            # The broker may be stopped or frozen.
            with contextlib.suppress(confluent_kafka.KafkaException):
                self.assign_new_partitions()
            for record in self.consumer.consume(10000, timeout=0.1):
                if not record.error():
                    self.messages.append(Message(record.topic(), record.key(), record.value()))
        self.consumer.close()

    def assign_new_partitions(self):
        """A consumer group would take seconds to form again after each stop."""
        found = {
            (name, partition)
            for name, topic in self.consumer.list_topics(timeout=1).topics.items()
            if fnmatch.fnmatchcase(name, self.topic) and not name.startswith("__")
            for partition in topic.partitions
        }
        if new := found - self.assigned:
            start = confluent_kafka.OFFSET_BEGINNING
            self.consumer.incremental_assign(
                [confluent_kafka.TopicPartition(*place, start) for place in new]
            )
            self.assigned |= new
