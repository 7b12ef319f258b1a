"""`Listing` is in snapshots.py."""

from pastweb.operations.snapshots import Listing

__all__ = ["Listing"]
