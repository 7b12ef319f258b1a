"""Real histories of real pages."""

import gzip
import json
import tarfile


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


def notices(shared):
    """Real pages that were served in place of another, by name."""
    files = sorted((shared / "corpus/not-the-page").glob("*.html.gz"))
    return {file.name.partition(".")[0]: gzip.decompress(file.read_bytes()) for file in files}


def changes(shared, name):
    """The stamp, the page and its curated text, for each capture of one page."""
    with tarfile.open(shared / f"corpus/changes/{name}.tar.xz") as tar:
        files = {
            member.name.rpartition("/")[2]: tar.extractfile(member).read()
            for member in tar
            if member.isfile()
        }
    stamps = sorted(file.removesuffix(".html") for file in files if file.endswith(".html"))
    return [(stamp, files[f"{stamp}.html"], files[f"{stamp}.txt"].decode()) for stamp in stamps]
