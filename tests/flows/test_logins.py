"""Who gets into the server that warploom starts, and who gets to see its secrets."""

import asyncio
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
from prefect.settings import get_current_settings, temporary_settings
from starlette.responses import Response
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.flows.helpers import login
from warploom.errors import WarploomError
from warploom.flows import logins
from warploom.flows.guard import Guard
from warploom.flows.server import own_server

pytestmark = pytest.mark.slow

SOCKETS = [
    "events/in",
    "events/out",
    "logs/out",
    "task_runs/subscriptions/scheduled",
    "work_pools/any/workers/connect",
]


def without_a_login(url):
    """As in a new shell, after `export PREFECT_API_URL=...`."""
    return temporary_settings({"api.url": url, "api.auth_string": None})


def greet(server, route, secret, **options):
    """The server's reply to a websocket's login."""
    address = f"{server.replace('http', 'ws')}/api/{route}"
    with connect(address, subprotocols=["prefect"], proxy=None, **options) as socket:
        socket.send(json.dumps({"type": "auth", "token": secret}))
        return json.loads(socket.recv())["type"]


@contextmanager
def other_server():
    """A server that is not warploom's: its port, and the Authorization header of each call."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers["Authorization"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, args=[0.01]).start()
        try:
            yield other.server_port, heard
        finally:
            other.shutdown()


@pytest.mark.parametrize("auth", [None, ("warploom", "wrong"), ("", "")])
def test_the_api_takes_no_caller_without_the_password(server, auth):
    for method, route in [
        ("POST", "deployments/"),
        ("POST", "artifacts/filter"),
        ("GET", "admin/settings"),
        ("GET", "variables/name/health"),
    ]:
        assert httpx.request(method, f"{server}/api/{route}", auth=auth).status_code == 401
    assert httpx.post(f"{server}/api/artifacts/filter", auth=login()).status_code == 200


@pytest.mark.parametrize("route", SOCKETS)
def test_nor_does_a_websocket(server, route):
    for secret in (None, "warploom:wrong"):
        with pytest.raises(ConnectionClosed):
            greet(server, route, secret)
    with pytest.raises(InvalidStatus):  # as a client from before there were logins
        connect(f"{server.replace('http', 'ws')}/api/{route}", proxy=None).close()
    assert greet(server, route, ":".join(login())) == "auth_success"


def test_a_foreign_host_or_origin_is_refused_even_with_the_password(server):
    def status(**headers):
        return httpx.get(f"{server}/api/hello", auth=login(), headers=headers).status_code

    assert status(Origin=server) == 200
    assert status(Host="example.test") == status(Origin="http://127.0.0.1:1") == 403
    with pytest.raises(InvalidStatus, match="403"):
        greet(server, "events/out", ":".join(login()), origin="http://example.test")


@pytest.mark.parametrize(
    ("listening", "host", "origin", "status"),
    [
        ("127.0.0.1", "localhost:8000", "http://localhost:8000", 200),  # an SSH tunnel
        ("::1", "[::1]:4200", None, 200),
        ("127.0.0.1", "proxy.test", "https://proxy.test", 200),
        ("127.0.0.1", "127.0.0.1:4200", "https://proxy.test", 200),
        ("0.0.0.0", "192.0.2.7:4200", "http://192.0.2.7:4200", 200),
        ("127.0.0.1", "192.0.2.7:4200", None, 403),
        ("0.0.0.0", "example.test:4200", "http://example.test:4200", 403),
        ("127.0.0.1", "localhost.example.test", None, 403),
        ("127.0.0.1", "localhost:4200", "null", 403),
        ("127.0.0.1", "[", None, 403),
        ("0.0.0.0", "", None, 403),
    ],
)
def test_the_names_that_a_server_answers_to(listening, host, origin, status):
    guard = Guard(Response(), listening, ["https://proxy.test"], "token", "password")
    headers = {"Host": host} | ({"Origin": origin} if origin else {})
    client = httpx.AsyncClient(transport=httpx.ASGITransport(guard))  # it opens no socket
    assert asyncio.run(client.get("http://127.0.0.1/", headers=headers)).status_code == status


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_a_command_finds_the_login_of_its_users_server(server, folder, cli, name):
    with without_a_login(f"{server.replace('127.0.0.1', name)}/api"):
        outcome = cli("doctor", "--json")
    assert outcome.json[-1]["status"] == "ok"


def test_no_other_server_is_sent_a_secret(server, folder, cli):
    home = Path(os.environ["PREFECT_HOME"])
    ours = server.rpartition(":")[2]
    with other_server() as (port, heard), without_a_login(f"http://127.0.0.1:{port}/api"):
        left = next(home.glob(f"warploom-token-*-{ours}"))  # as `kill -9` would leave it
        stale = shutil.copy(left, Path(str(left).removesuffix(ours) + str(port)))
        outcome = cli("run", "--edges", "links.csv")
        stale.unlink()
    assert (outcome.status, "PREFECT_API_AUTH_STRING" in outcome.err, heard) == (1, True, [None])
    for host in ("127.0.0.2", "[::1]", "example.test", "127.0.0.1@example.test"):
        assert logins.find_token(f"http://{host}:{ours}/api") is None
    # Nor is the lasting password sent to ours, whose port another may take in the middle of a run.
    assert logins.find_token(f"{server}/api")[1] != ":".join(login())


def test_what_the_server_keeps_is_its_owners_alone(run):
    outcome = run("--edges", "links.csv")
    assert run("--edges", "pipeline.toml", "--name", "failing").status == 2
    files = [file for file in Path(os.environ["PREFECT_HOME"]).rglob("*") if file.is_file()]
    assert {"prefect.db", "warploom-server.log", "warploom-password"} <= {f.name for f in files}
    for file in files:
        shield = file.parent if file.parent.name == "storage" else file
        assert not shield.stat().st_mode & 0o077, file
    for secret in (login()[1], get_current_settings().api.auth_string.get_secret_value()):
        assert secret not in outcome.out + outcome.err
        holders = [file.name for file in files if secret.encode() in file.read_bytes()]
        assert len(holders) == 1


def test_racing_starts_agree_on_one_password_and_an_exposed_one_is_refused(tmp_path):
    def start(_):
        with temporary_settings({"home": tmp_path}):
            return logins.lasting_password()

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(start, range(8)))) == 1
    (tmp_path / "warploom-password").chmod(0o644)
    with pytest.raises(WarploomError, match="open to other accounts"):
        start(0)


def test_a_users_own_password_and_host_and_an_older_database(run, server):
    database = Path(os.environ["PREFECT_HOME"], "prefect.db")
    database.chmod(0o644)
    chosen = temporary_settings({"server.api.auth_string": "user:hush"})
    with chosen, own_server("localhost") as address:
        assert database.stat().st_mode & 0o777 == 0o600
        for auth, status in [(None, 401), (login(), 401), (("user", "hush"), 200)]:
            assert httpx.post(f"{address}/api/flow_runs/filter", auth=auth).status_code == status
        with temporary_settings({"api.auth_string": "user:hush"}):
            assert run("--edges", "links.csv").status == 0
        with temporary_settings({"api.auth_string": "user:wrong"}):
            refused = run("--edges", "links.csv")
    assert (refused.status, "PREFECT_API_AUTH_STRING" in refused.err) == (1, True)
