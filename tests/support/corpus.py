"""Real histories of real pages."""

import gzip
import json


def series(shared, name=None):
    """All series, or the one named. Each version gains its `body`."""
    folder = shared / "corpus/versions"
    found = [
        one
        for one in json.loads((folder / "index.json").read_bytes())["series"]
        if name in (None, one["name"])
    ]
    for version in (version for one in found for version in one["versions"]):
        data = (folder / version["file"]).read_bytes()
        version["body"] = gzip.decompress(data) if version["file"].endswith(".gz") else data
    return found[0] if name else found


def load_into(stand_in, one):
    for version in one["versions"]:
        stand_in.holds(one["url"], version["timestamp"], version["body"], type="text/html")
