"""Captures in and out of the local archive: import, export and verify."""
