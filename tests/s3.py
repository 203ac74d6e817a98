"""Real S3 servers on loopback, with static keys: moto always, and MinIO when it is on PATH."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from uuid import uuid4

import pytest

KEYS = {"AWS_ACCESS_KEY_ID": "test-key-id-4821", "AWS_SECRET_ACCESS_KEY": "test-secret-9375"}


@contextmanager
def serving(kind, folder):
    """Runs a server with one bucket, `tests`, and gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = {
        "moto": [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)],
        "minio": ["minio", "server", "--address", f"127.0.0.1:{port}", "-S", folder, folder],
    }[kind]
    settings = {
        "MINIO_ROOT_USER": KEYS["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": KEYS["AWS_SECRET_ACCESS_KEY"],
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | KEYS | settings, **quiet) as server:
        try:
            _make_bucket(server, port)
            yield port
        finally:
            server.kill()


def client_for(port):
    """A client that takes any key as it is."""
    import boto3
    from botocore.config import Config

    return boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{port}",
        region_name="us-east-1",
        config=Config(proxies={}, retries={"total_max_attempts": 1}),
        **{name.lower(): value for name, value in KEYS.items()},
    )


def _make_bucket(server, port):
    from botocore.exceptions import BotoCoreError, ClientError

    client = client_for(port)
    while server.poll() is None:
        with suppress(BotoCoreError, ClientError):
            return client.create_bucket(Bucket="tests")
        time.sleep(0.1)
    raise RuntimeError(f"{server.args[0]} did not start")


def settings_for(port):
    """The variables that point a client at a server on this port."""
    endpoint = f"http://127.0.0.1:{port}"
    return {**KEYS, "AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1", "NO_PROXY": "*"}


def use(monkeypatch, port):
    """Point this process at the server, and give an address in it that nothing uses yet."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in settings_for(port).items():
        monkeypatch.setenv(name, value)
    return f"s3://tests/{uuid4().hex}"


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    pytest.importorskip("moto")
    with serving("moto", tmp_path_factory.mktemp("moto")) as port:
        yield port


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    if not shutil.which("minio"):
        pytest.skip("needs minio on PATH")
    with serving("minio", tmp_path_factory.mktemp("minio")) as port:
        yield port


class Line:
    """A relay to a server that loses what `loses(request)` says: "request", "reply" or nothing.

    If that gives bytes, they are the reply, and the server hears nothing.
    """

    def __init__(self, server_port):
        self.loses = lambda request: None
        self.edits = lambda request: request
        self._server = ("127.0.0.1", server_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._requests, args=[client], daemon=True).start()

    def _requests(self, client):
        lost = threading.Event()
        with suppress(OSError), client, socket.create_connection(self._server) as server:
            threading.Thread(target=self._replies, args=[server, client, lost], daemon=True).start()
            while (data := client.recv(1 << 16)) and (loss := self.loses(data)) != "request":
                if isinstance(loss, bytes):
                    client.sendall(loss)
                    while client.recv(1 << 16):  # closing on unread bytes would lose the reply
                        pass
                    break
                if loss:
                    lost.set()
                server.sendall(self.edits(data))
            client.shutdown(socket.SHUT_RDWR)
            server.shutdown(socket.SHUT_RDWR)

    def _replies(self, server, client, lost):
        with suppress(OSError):
            while (data := server.recv(1 << 16)) and not lost.is_set():
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
