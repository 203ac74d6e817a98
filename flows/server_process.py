"""Prefect's server as a child process. It ends when its parent does, even after `kill -9`."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading


def _end_with_parent() -> None:
    os.read(0, 1)  # returns once the parent's end of the pipe is closed
    signal.raise_signal(signal.SIGTERM)


def main() -> None:
    """Serve on the listening socket whose descriptor is the argument."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # starting makes a million lasting objects, and no garbage worth looking for

    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from prefect.settings import get_current_settings

    from warploom.flows.guard import TOKEN_VARIABLE, Guard
    from warploom.flows.patience import Patient
    from warploom.flows.report_pages import with_reports

    settings = get_current_settings()
    app = create_app()  # it copies the UI into Prefect's package, which other accounts may share
    os.umask(0o077)
    with FileLock(settings.home / "warploom-migration.lock"):  # two at once break the database
        asyncio.run(provide_database_interface().create_db())
    gc.freeze()
    gc.enable()
    api = settings.server.api
    assert api.auth_string
    origins, password = api.cors_allowed_origins.split(","), api.auth_string.get_secret_value()
    served = with_reports(Patient(app), password)
    guarded = Guard(served, api.host, origins, os.environ[TOKEN_VARIABLE], password)
    config = uvicorn.Config(guarded, log_level="error", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
