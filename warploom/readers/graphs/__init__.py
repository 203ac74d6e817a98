"""The formats that graphs come in."""
