"""Columns of times, as people write them, to instants."""
