"""Serves each run's report, behind the login of Prefect's UI.

The UI keeps the password in the browser's storage, which a plain link does not send. So a link
first gets a small page that trades the password for a ticket, good once, and loads itself again.
"""

import secrets
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from warploom.errors import WarploomError
from warploom.flows.guard import has_login
from warploom.flows.report_links import ROUTE, linked_version

_TICKET = "warploom-ticket"
_UNKEPT = {"Cache-Control": "no-store"}
# A report holds users' text, so it gets an origin of its own, far from the password.
_SANDBOXED = _UNKEPT | {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}
_DOOR = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="color-scheme" content="light dark">
<title>Report</title>
<p hidden><a href="/">Log in</a>, and then open the report again.</p>
<script>
const headers = { Authorization: `Basic ${localStorage.getItem("prefect-password")}` };
fetch(location.pathname, { method: "POST", headers }).then((reply) => {
  if (reply.ok && navigator.cookieEnabled) location.reload();
  else document.querySelector("p").hidden = false;
});
</script>
"""


def with_reports(app: ASGIApp, password: str) -> ASGIApp:
    """`app`, and the reports beside it."""
    tickets: dict[str, UUID] = {}

    def admit(request: Request) -> Response:
        if not has_login(request.headers, password):
            return PlainTextResponse("Log in first.\n", 401)
        tickets[ticket := secrets.token_urlsafe()] = request.path_params["run"]
        reply = Response(status_code=204)
        reply.set_cookie(_TICKET, ticket, 60, path=request.url.path, httponly=True)
        return reply

    def show(request: Request) -> Response:
        run = request.path_params["run"]
        if tickets.pop(request.cookies.get(_TICKET, ""), None) == run:
            return _report(run)
        return HTMLResponse(_DOOR, 401, _UNKEPT)

    path = ROUTE + "/{run:uuid}"
    routes = [Route(path, show), Route(path, admit, methods=["POST"])]
    reports = Router(routes)

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        ours = scope["type"] == "http" and scope["path"].startswith(f"{ROUTE}/")
        await (reports if ours else app)(scope, receive, send)

    return routed


def _report(run: UUID) -> Response:
    """Drawn anew: a later run may have replaced the file, and `gc` may have removed the version."""
    from warploom.pipeline.reporting import write_report  # most servers are never asked

    try:
        store, version = linked_version(run)
    except FileNotFoundError:
        return PlainTextResponse("This server knows no report of that run.\n", 404)
    try:
        with TemporaryDirectory(prefix="warploom-") as folder:
            page = write_report(store, version, Path(folder, "report.html")).read_bytes()
    except WarploomError as error:
        return PlainTextResponse(f"{error}\n", 404)
    return HTMLResponse(page, headers=_SANDBOXED)
