"""Ctrl-C as it arrives once Polars is loaded: a wait with no time limit goes on regardless."""

import signal
import threading
from contextlib import contextmanager


@contextmanager
def ctrl_c_soon():
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    signal.siginterrupt(signal.SIGINT, False)
    timer = threading.Timer(0.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, usual)
