"""Measures the host memory that a call takes."""

import tracemalloc


def traced_peak(call):
    """The lesser peak of two calls: now and then Python rebuilds its table of interned strings."""
    peaks = []
    for _ in range(2):
        tracemalloc.start()
        try:
            call()
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    return min(peaks)
