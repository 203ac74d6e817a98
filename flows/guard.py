"""Stands before Prefect's server: it refuses foreign names and pages, and takes warploom's token.

Prefect itself then asks for the password, on every route of its API but /health and /ready, and in
the first message on every websocket.
"""

import hmac
import ipaddress
import json
import socket
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

TOKEN_VARIABLE = "WARPLOOM_SERVER_TOKEN"

_REFUSAL = (
    "This server does not answer to that name, or to that page. "
    "Its owner may add the address to PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS.\n"
)


class Guard:
    """`host` is where the server listens, and `origins` are its other addresses, as a proxy's."""

    def __init__(
        self, app: ASGIApp, host: str, origins: Sequence[str], token: str, password: str
    ) -> None:
        self._app, self._token, self._password = app, token, password
        self._origins = {origin.strip().rstrip("/").lower() for origin in origins}
        self._local = is_loopback(host)
        self._names = {host.lower(), *(urlsplit(origin).hostname for origin in self._origins)}
        if not self._local:
            self._names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif not self._is_welcome(Headers(scope=scope)):
            http = scope["type"] == "http"
            refusal = PlainTextResponse(_REFUSAL, 403) if http else WebSocketClose()
            await refusal(scope, receive, send)
        else:
            headers = MutableHeaders(scope=scope)
            if has_login(headers, self._token):
                headers["authorization"] = _basic(self._password)
            websocket = scope["type"] == "websocket"
            await self._app(scope, self._exchanging(receive) if websocket else receive, send)

    def _is_welcome(self, headers: Headers) -> bool:
        host = headers.get("host", "").lower()
        pages = {f"http://{host}", f"https://{host}", *self._origins}
        if any(origin.lower() not in pages for origin in headers.getlist("origin")):
            return False
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or "?"  # any port, as a tunnel has its own
            if name in self._names or is_loopback(name):
                return True
            ipaddress.ip_address(name)  # unlike a name, a stranger cannot point it at this host
            return not self._local
        return False

    def _exchanging(self, receive: Receive) -> Receive:
        """Puts the password in place of the token, in a websocket's first message."""
        first = True

        async def exchanged() -> Message:
            nonlocal first
            message = await receive()
            if first and message["type"] == "websocket.receive":
                first = False
                with suppress(ValueError, TypeError, KeyError):
                    login = json.loads(message["text"])
                    if _same(str(login["token"]), self._token):
                        return {**message, "text": json.dumps(login | {"token": self._password})}
            return message

        return exchanged


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def has_login(headers: Headers, secret: str) -> bool:
    return _same(headers.get("authorization", ""), _basic(secret))


def _basic(secret: str) -> str:
    return f"Basic {b64encode(secret.encode()).decode()}"


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
