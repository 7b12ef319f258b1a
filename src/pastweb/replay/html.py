"""One pass over a page or an SVG picture, after which nothing in it runs or names anything to load.

A sandbox and a content security policy still let frames, links and hints connect, so this does not rely on
them. It treats a name alike in every namespace, since a browser may parse the result differently.
"""

import re
from collections.abc import Callable
from urllib.parse import quote, unquote

import turbohtml
from turbohtml import Comment, Element, Node, ProcessingInstruction, Text

from pastweb.model import urls
from pastweb.replay.css import rewrite_css
from pastweb.replay.media_types import HTML, decoded
from pastweb.replay.references import NOTHING, Addresses, Reference, Role
from pastweb.text.html.markup import attribute

POLICY = (
    "default-src 'none'; style-src 'self' file: data: 'unsafe-inline'; form-action 'none'; base-uri 'none'; "
    + "; ".join(f"{kind}-src 'self' file: data:" for kind in ("img", "font", "media", "frame"))
)
_NOWHERE = "#-"  # it still looks like a link, and does not scroll as `#` does
_REMOVED = {"script", "base", "noembed", "noframes", "param", "track", "portal", "fencedframe", "handler"}
_UNWRAPPED = {"noscript", "object", "applet", "embed"}
_ANIMATIONS = {"set", "animate"}
_DROPPED_ATTRIBUTE = re.compile(
    r"on.*|.*(?:href|src|srcset|action)|srcdoc|sizes|data|poster|background|ping|manifest|base|codebase|archive"
    r"|longdesc|profile|integrity|crossorigin|formmethod|formtarget|download|loading|autoplay|csp|allow"
)
_PAINTS = re.compile(r"style|fill|stroke|filter|mask|clip-path|cursor|marker.*|values|from|to|by")
_PLAIN_NAME = re.compile(r"[\w:.-]+")
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy")
_LAZY_SETS = ("data-srcset", "data-lazy-srcset")
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<!,)([^,]*))?")
_REFRESH = re.compile(r"""[\d.\s;,]*+(?:url\s*+=\s*+)?["']?([^"']+)""", re.IGNORECASE)
_PICTURE_FILE = re.compile(r"\.(?:svg|png|gif|jpe?g|webp)(?:[?#]|$)", re.IGNORECASE)
_SCREEN_WIDTH = 1_280
_MAX_CANDIDATES = 12
_MAX_FRAME_ADDRESS = 2_000_000  # Chromium opens no longer one

LocateFrom = Callable[[Reference, str], str]
"""A `Locate` that is also given the address to resolve against."""


def rewrite_html(source: str, url: str, locate: LocateFrom, addresses: Addresses) -> str:
    page = _parse(source)
    # `<iframe/>` does not close itself, but where scripts ran it could not outlast its `noscript`.
    if any("</noscript" in frame.text.lower() for frame in page.select("iframe")):
        page = _parse(re.sub("(?i)(?=</noscript)", "</iframe>", source))
    declared = page.select_one("base[href]")
    base = (declared and urls.clean(attribute(declared, "href"), url)) or url
    targeted = page.select_one("base[target]")
    _offer_refresh_as_link(page, base)
    _reveal_lazy_pictures(page)
    cleaner = _Cleaner(url, base, locate, addresses, attribute(targeted, "target") if targeted else "")
    page.remove("template:not([shadowrootmode])")  # only a script would have shown it
    cleaner.copy_symbols(page)
    cleaner.clean(page)
    if page.select_one("frame[srcdoc]"):
        _framesets_as_grids(page)
    root, head = page.root, page.select_one("head")
    assert root and head
    head.insert(0, Element("meta", {"http-equiv": "Content-Security-Policy", "content": POLICY}))
    head.insert(0, Element("meta", {"charset": "utf-8"}))
    return _doctype(page) + root.serialize()


def rewrite_svg(source: str, url: str, locate: LocateFrom, addresses: Addresses) -> str:
    # Illustrator names its namespaces by entities, which an HTML parser does not read.
    for name, value in re.findall(r'<!ENTITY\s+(\w+)\s+"([^"<&]{0,200})"', source)[:50]:
        source = source.replace(f"&{name};", value)
    page = _parse(source)
    _Cleaner(url, url, locate, addresses).clean(page)
    if not (picture := page.select_one("svg")):
        return ""
    for element in list(picture.iter_elements(include_self=True)):  # an editor's own, with no namespace now
        for name in [name for name in element.attrs if re.match(r"xmlns|(?!xml:).*:", name)]:
            del element.attrs[name]
        if ":" in element.tag:
            element.extract()
    return picture.serialize(turbohtml.Html(xml=True))


def _parse(source: str) -> turbohtml.Document:
    return turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)


def _doctype(page: turbohtml.Document) -> str:
    """With its identifiers, which decide whether the page is laid out in quirks mode."""
    for node in page.children:
        if isinstance(node, turbohtml.Doctype):
            given = [id for id in (node.public_id, node.system_id) if id is not None]
            ids = ['"' + re.sub('[<>"]', "", id) + '"' for id in given]
            keyword = ["PUBLIC" if node.public_id is not None else "SYSTEM"] if ids else []
            return f"<!DOCTYPE {' '.join(['html', *keyword, *ids])}>" if node.name == "html" else ""
    return ""


def _framesets_as_grids(page: turbohtml.Document) -> None:
    """Only an `iframe` takes `srcdoc`."""
    for frameset in page.select("frameset"):
        tracks = [
            " ".join(
                f"{size or 1}{'fr' if unit == '*' else unit or 'px'}"
                for size, unit in re.findall(r"(?=[\d*])(\d*)([*%]?)", attribute(frameset, name) or "*")
            )
            for name in ("rows", "cols")
        ]
        frameset.tag, height = ("body", "100vh") if frameset.parent == page.root else ("div", "100%")
        frameset.attrs["style"] = f"display:grid;grid-template:{'/'.join(tracks)};height:{height};margin:0"
    for frame in page.select("frame"):
        frame.tag, frame.attrs["style"] = "iframe", "width:100%;height:100%;border:0"


def _offer_refresh_as_link(page: turbohtml.Document, base: str) -> None:
    for meta in page.select("meta[http-equiv=refresh i]"):
        found = _REFRESH.match(attribute(meta, "content"))
        target, body = found and urls.clean(found[1], base), page.select_one("body")
        if target and body and target != base and not meta.closest("noscript"):
            link = Element("a", {"href": target}, [Text(target)])
            body.insert(0, Element("p", children=[Text("This page forwarded to "), link]))


def _reveal_lazy_pictures(page: turbohtml.Document) -> None:
    """Do what the page's script would have, unless `noscript` has the same picture."""
    twins = {attribute(twin, "src") for twin in page.select("noscript img, noscript iframe")}
    for element in page.select("img, source, iframe"):
        for name, lazy_names in (("src", _LAZY_SOURCES), ("srcset", _LAZY_SETS)):
            for lazy_name in lazy_names:
                if not (value := attribute(element, lazy_name)):
                    continue
                if value in twins and not element.closest("noscript"):
                    element.extract()
                element.attrs[name] = value
                del element.attrs[lazy_name]
                if element.has_class("lazyload"):
                    element.remove_class("lazyload").add_class("lazyloaded")


def _candidates(element: Element) -> list[str]:
    """A picture's addresses, the one for an ordinary screen first."""

    def misfit(candidate: tuple[str, str]) -> float:
        size = re.match(r"\s*(\d+(?:\.\d+)?)([wx])", candidate[1])
        return abs(float(size[1]) / (_SCREEN_WIDTH if size[2] == "w" else 1) - 1) if size else 0

    offered = [
        url.rstrip(",") for url, _ in sorted(_CANDIDATE.findall(attribute(element, "srcset")), key=misfit)
    ]
    source = attribute(element, "src").strip()
    return offered if not source or (offered and source.startswith("data:")) else [source, *offered]


class _Cleaner:
    def __init__(
        self, url: str, base: str, locate: LocateFrom, addresses: Addresses, target: str = ""
    ) -> None:
        self._url, self._base, self._locate, self._addresses = url, base, locate, addresses
        self._target = target

    def copy_symbols(self, page: turbohtml.Document) -> None:
        files: dict[str, turbohtml.Document] = {}
        copies: dict[str, Element] = {}
        for use in page.select("use"):
            address, _, id = _href(use).partition("#")
            if not (address and id and (url := urls.clean(address, self._base))):
                continue
            if url not in files:
                file = url != self._url and self._addresses.symbols(Reference("symbols", (url,)))
                files[url] = turbohtml.parse(decoded(file) if file else "", positions=False)
                paints = files[url].select("linearGradient, radialGradient, clipPath")
                copies |= {attribute(paint, "id"): paint for paint in paints}
            if symbol := files[url].find(attrs={"id": id}):
                copies[id] = symbol
            use.attrs["href"] = f"#{id}"
        if copies and (body := page.select_one("body")):
            markup = "".join(copy.serialize() for copy in copies.values())
            hidden = '<svg width="0" height="0" style="position:absolute">'
            body.insert_adjacent_html("beforeend", f"{hidden}<defs>{markup}</defs></svg>")

    def clean(self, tree: Node) -> None:
        # Last to first, so that a picture has taken its `source`s before they are met.
        for node in reversed(list(tree.descendants)):
            if isinstance(node, Comment | ProcessingInstruction):
                node.extract()
            elif isinstance(node, Element) and node.parent is not None:
                self._element(node)

    def _element(self, element: Element) -> None:
        tag = element.tag.lower().rpartition(":")[2]
        file = (attribute(element, "data") or attribute(element, "src")) if tag in ("object", "embed") else ""
        if _PICTURE_FILE.search(file):
            element.clear()
            element.tag, element.attrs["src"], tag = "img", file, "img"
        if tag == "link":
            _load_late_sheet(element)
        if _is_unwanted(element, tag) or not _PLAIN_NAME.fullmatch(element.tag):
            element.extract()
            return
        if tag in _UNWRAPPED:
            element.unwrap()
            return
        added = self._new_addresses(element, tag)
        for name in list(element.attrs):
            plain = name.lower().rpartition(":")[2]
            if _DROPPED_ATTRIBUTE.fullmatch(plain) or not _PLAIN_NAME.fullmatch(name):
                del element.attrs[name]
            elif _PAINTS.fullmatch(plain) and "(" in (value := attribute(element, name)):
                element.attrs[name] = self._css(value)
        for name, value in added.items():
            element.attrs[name] = value
        if tag == "style":
            element.text = self._css(element.text)
        elif tag in ("xmp", "plaintext"):  # their text is written unescaped
            element.tag = "pre"
        elif tag == "iframe":
            element.clear()
        elif tag == "source" and added.get("src", added.get("srcset", NOTHING)) == NOTHING:
            element.extract()

    def _new_addresses(self, element: Element, tag: str) -> dict[str, str]:
        """The attributes to set, once all that can hold an address have gone."""
        added = {
            name: self._part("image", [value])
            for name in ("background", "poster")
            if (value := attribute(element, name))
        }
        source, href = attribute(element, "src"), _href(element)
        if tag in ("a", "area") and (href or "href" in element.attrs):
            added |= self._link(element, href)
        elif tag == "link":
            is_alternate = "alternate" in attribute(element, "rel").lower()
            added["rel"] = "alternate stylesheet" if is_alternate else "stylesheet"
            added["href"] = self._part("style", [href])
        elif tag == "img" or (tag == "input" and source):
            added["src"] = self._part("image", _candidates(element) + _other_formats(element))
        elif tag == "source" and "srcset" in element.attrs:
            added["srcset"] = self._part("image", _candidates(element))
        elif tag in ("video", "audio", "source") and source:
            added["src"] = self._part("media", [source])
        elif tag == "iframe" and (inner := attribute(element, "srcdoc")):
            added["src"] = self._part(
                "frame", [f"data:text/html;charset=utf-8,{quote(inner, errors='replace')}"]
            )
        elif tag in ("iframe", "frame") and source:
            added["src"] = self._part("frame", [source])
        elif tag in ("image", "feimage") and href:
            added["href"] = self._part("image", [href])
        elif tag == "form":
            added["method"] = "dialog"  # which sends nothing
        elif href.startswith("#"):
            added["href"] = href
        if tag in ("iframe", "frame") and len(address := added.get("src", "")) > _MAX_FRAME_ADDRESS:
            kind, _, page = added.pop("src").partition(",")  # only then, since `srcdoc` has no quirks mode
            added["srcdoc"] = unquote(page) if HTML in kind else f'<img src="{address}">'
        return added

    def _link(self, element: Element, href: str) -> dict[str, str]:
        if re.match(r"#|mailto:|tel:", href):
            return {"href": href, "target": "_self"}
        url, fragment = urls.clean(href, self._base), "".join(href.partition("#")[1:])
        if url == self._url and fragment:
            return {"href": fragment, "target": "_self"}
        if url and (address := self._addresses.link(url)):
            target = self._addresses.link_target or attribute(element, "target") or self._target
            href = address if "#" in address else address + fragment
            return {"href": href, "target": target} if target else {"href": href}
        title = " ".join(filter(None, [attribute(element, "title"), url]))
        return {"href": _NOWHERE, "target": "_self"} | ({"title": title} if title else {})

    def _part(self, role: Role, written: list[str]) -> str:
        return self._locate(Reference(role, tuple(written[:_MAX_CANDIDATES])), self._base)

    def _css(self, css: str) -> str:
        return rewrite_css(css, lambda reference: self._locate(reference, self._base))


def _load_late_sheet(link: Element) -> None:
    """Do what its `onload` would have."""
    if attribute(link, "as") == "style" and "stylesheet" in attribute(link, "onload"):
        link.attrs["rel"] = "stylesheet"
    if "media" in attribute(link, "onload"):
        link.attrs["media"] = "all"


def _is_unwanted(element: Element, tag: str) -> bool:
    if tag == "link":
        return "stylesheet" not in attribute(element, "rel").lower().split()
    if tag == "meta":
        return "http-equiv" in element.attrs or "charset" in element.attrs
    if tag in _ANIMATIONS:
        animated = attribute(element, "attributeName") or attribute(element, "attributename")
        return _DROPPED_ATTRIBUTE.fullmatch(animated.strip().lower()) is not None
    return tag in _REMOVED


def _other_formats(picture: Element) -> list[str]:
    """Those of the `source`s that are not for another size of screen, which then go."""
    parent = picture.parent
    if not (isinstance(parent, Element) and parent.tag == "picture"):
        return []
    return [url for source in parent.select("source:not([media])") for url in _candidates(source.extract())]


def _href(element: Element) -> str:
    return (attribute(element, "href") or attribute(element, "xlink:href")).strip()
