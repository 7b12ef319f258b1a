"""A finding as a folder to hand over: one printable page, the captures that it cites, and their hashes."""
