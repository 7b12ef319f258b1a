"""The path of each file in a restored site: its original one, as far as every system and browser allows."""

import hashlib
import mimetypes
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

from pastweb.replay.media_types import BINARY, HTML, TEXT, XML

RECORD = "pastweb-restore.json"
OTHER_HOSTS = "other-hosts"
_MAX_NAME_BYTES = 120
_MAX_FOLDERS_BYTES = 500
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³])\s*(?:\.|$)", re.IGNORECASE)
_UNPORTABLE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]$')
_TYPES = mimetypes.MimeTypes()  # Python's own table, so that names are the same on every machine
_SUFFIXES = {
    HTML: (".html", ".htm"),
    XML: (".xml", ".rss", ".atom", ".rdf"),
    TEXT: (".txt", ".js", ".json", ".csv", ".tsv", ".md", ".ics", ".vtt", ".srt", ".rtf", ".asc", ".map"),
    "image/jpeg": (".jpg", ".jpeg"),
    "image/x-icon": (".ico", ".cur"),
    "image/webp": (".webp",),
    "image/avif": (".avif",),
    **{f"font/{name}": (f".{name}",) for name in ("woff", "woff2", "ttf", "otf")},
}
# What a browser or a server would run, if bytes of no known type came under such a name.
_RUNS = re.compile(r"\.(?:\w*ht\w*|svgz?|x[ms]lt?|rss|atom|rdf|ph\w*|as[phm]x?|jspx?|cfm|cgi|pl|py|rb)$")

Key = tuple[str, str]
"""A URL and a media type."""


def plan_paths(files: Iterable[Key], copies: Iterable[Key], home: str) -> dict[Key, str]:
    """No two are alike on a disk that ignores case, and no file has a folder's name.

    `copies` get their own path or none.
    """
    needed = dict.fromkeys(sorted(files, key=lambda key: (len(key[0]), key)))
    wanted = {key: _path(*key, _host(home)) for key in (*needed, *sorted(copies))}
    taken = {_folded(path[: slash.start()]) for path in wanted.values() for slash in re.finditer("/", path)}
    paths = {}
    for key, path in wanted.items():
        while key in needed and _folded(path) in taken:
            path = _marked(path, key[0])
        if _folded(path) not in taken:
            taken.add(_folded(path))
            paths[key] = path
    return paths


def relative_address(path: str, start: str) -> str:
    """From one file of the folder to another."""
    return quote(posixpath.relpath(f"/{path}", posixpath.dirname(f"/{start}")))


def depth_of(path: str) -> int:
    """How many names lead to a page. A folder's index is as deep as the folder."""
    *folders, name = path.split("/")
    return len(folders) + (name.lower().partition(".")[0] not in ("index", "default"))


def _path(url: str, kind: str, home: str) -> str:
    parts = urlsplit(url)
    names = [_portable(name) for name in parts.path.split("/") if name]
    is_folder = parts.path.endswith("/") or (
        kind == HTML and not re.search(r"\.[a-zA-Z]\w{1,4}$", parts.path)
    )
    if is_folder or not names:
        names.append("index")
    names[-1] = _with_suffix(names[-1], kind)
    path = "/".join(names if (host := _host(url)) == home else [OTHER_HOSTS, _portable(host), *names])
    folders = posixpath.dirname(path)
    if len(folders.encode()) > _MAX_FOLDERS_BYTES:  # as where a crawler went round a loop of relative links
        path = f"{_marked(path.partition('/')[0], folders)}/{names[-1]}"
    return _marked(path, parts.query) if parts.query else path


def _host(url: str) -> str:
    return urlsplit(url).netloc.removeprefix("www.")


def _portable(segment: str) -> str:
    try:
        name = unquote(segment, errors="strict")
    except UnicodeDecodeError:
        name = segment
    name = _UNPORTABLE.sub("_", unicodedata.normalize("NFC", name))
    if len(name.encode()) > _MAX_NAME_BYTES:
        stem, suffix = posixpath.splitext(name)
        start = stem.encode()[: _MAX_NAME_BYTES - 40].decode(errors="ignore")
        name = _marked(start + "_" + suffix * (len(suffix) <= 6), segment)
    return f"_{name}" if _DEVICE.match(name) or _folded(name) == RECORD else name


def _with_suffix(name: str, kind: str) -> str:
    """From a disk or a static host, a browser takes a file for what its name says."""
    if kind == BINARY:
        return f"{name}.bin" if "." not in name or _RUNS.search(name.lower()) else name
    suffixes = _SUFFIXES.get(kind) or tuple(_TYPES.guess_all_extensions(kind))
    if not suffixes:
        return _with_suffix(name, BINARY)
    return name if name.lower().endswith(suffixes) else name + suffixes[0]


def _marked(path: str, distinction: str) -> str:
    stem, suffix = posixpath.splitext(path)
    return f"{stem}-{hashlib.sha256(distinction.encode()).hexdigest()[:8]}{suffix}"


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()
