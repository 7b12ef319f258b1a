"""For testing pastweb and its plug-ins, on loopback."""

from pastweb.testing.loopback import Answer, LoopbackServer, Seen
from pastweb.testing.stand_in import StandInArchive

__all__ = ["Answer", "LoopbackServer", "Seen", "StandInArchive"]
