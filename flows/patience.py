"""Tries a request again while the server's database is busy, as Prefect's client would.

SQLite does not make a transaction wait that began by reading, so Prefect answers 503 at once, and
its UI gives up there.
"""

import asyncio
import time
from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PATIENCE_SECONDS = 60
_PAUSE_SECONDS = 0.1


class Patient:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":
            await self._app(scope, receive, send)
            return
        taken: list[Message] = []  # the body, as far as the app has asked for it
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            if await self._answered(dict(scope), _replaying(taken, receive), send):
                return
            await asyncio.sleep(_PAUSE_SECONDS)
        await self._app(scope, _replaying(taken, receive), send)

    async def _answered(self, scope: Scope, receive: Receive, send: Send) -> bool:
        busy = False

        async def unless_busy(message: Message) -> None:
            nonlocal busy
            busy = busy or message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE
            if not busy:
                await send(message)

        try:
            await self._app(scope, receive, unless_busy)
        except Exception:  # Starlette raises the cause again once it has answered
            if not busy:
                raise
        return not busy


def _replaying(taken: list[Message], receive: Receive) -> Receive:
    again = iter(taken.copy())

    async def replayed() -> Message:
        if (message := next(again, None)) is None:
            taken.append(message := await receive())
        return message

    return replayed
