"""All of a page's text as blocks, each of which remembers its heading and its place in the page."""

import hashlib
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import cast

from cachetools import LRUCache, cached
from msgspec import Struct
from turbohtml import Comment, Element, Text
from turbohtml import Document as Tree

from pastweb.errors import InvalidArgument
from pastweb.model.document import Document
from pastweb.text.diff.wording import Block
from pastweb.text.html.page import plain_text, visible_page
from pastweb.text.render import Format, render, source_of

_PROSE_BYTES = 80
_MIN_BODY_BYTES = 500
"""With less prose, a page is a list or a front page, and its links are what it says."""
_BODY_SHARE = 0.9
_MAX_SURROUNDINGS_SHARE = 0.3
_MAX_HEADING_CHARS = 120
_MIN_HEADINGS = 4
"""A page with fewer may head its sections with a line in bold."""
_MAX_DEPTH = 60
_MAX_SHELL_CHARS = 3_000

_HEADINGS = "h1, h2, h3, h4, h5, h6, summary"
_FILES = ", ".join(f"[href$='.{end}' i]" for end in ("pdf", "csv", "xls", "xlsx", "doc", "docx", "zip"))
_LINKS = f"a[href]:not(:is({_HEADINGS}) [href^='#'], {_FILES}), button"
"""A heading that links to itself is a heading, and the files that a page offers are part of what it says."""
_MENUS = "nav, [role=navigation], [role=menu], [role=menubar], [role=search], select, [role=listbox]"
_FOOTERS = "footer:not(article *), [role=contentinfo]"
_DIALOGS = "[role=dialog], [role=alertdialog], [aria-modal=true]"
_ASIDES = "aside, noscript, [role=banner], [role=complementary]"
_LANDMARKS = ("header:not(main *, article *)", _FOOTERS, _ASIDES, _DIALOGS)
_NOTICES = ("consent", "modal", "popup", _DIALOGS)
_NAMES = re.compile(
    r"(?<![a-z])(nav|navbar|navigation|menu|footer|sidebar|breadcrumb|banner|cookie|consent|modal|popup"
    r"|newsletter|subscribe|share|social|related|recommended|trending|promo|advertisement|ad|toc|cta)s?(?![a-z])"
)
_NO_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*none", re.IGNORECASE)
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # Unicode sets these aside for a program's own use
_MARK = re.compile(f"{_OPEN}(\\d+){_CLOSE}")


class _Place(Struct, gc=False):
    """Where an element stands: in which others, and whether it or one of them is a link, and so on."""

    path: tuple[Element, ...]
    is_link: bool
    is_bold: bool
    is_heading: bool


class _Run(Struct, gc=False):
    """The text between two tags."""

    size: int
    """In bytes, as a Chinese character says more than a letter."""
    place: _Place


class _Line(Struct, gc=False):
    text: str
    path: tuple[Element, ...]
    """The elements that hold it, outermost first."""
    prose: int
    """Its bytes outside links, if there are enough of them to be prose."""
    is_link: bool
    is_heading: bool
    is_bold: bool

    def is_in(self, elements: set[Element]) -> bool:
        return not elements.isdisjoint(self.path)


def blocks_of(document: Document, format: Format = "text", select: str = "") -> list[Block]:
    """Blocking. With a selector, only what it matches, which is all taken as the page's own."""
    source = source_of(document) if format == "text" else None
    if source and source.is_html:
        return list(_page_blocks(source.text, document.capture.url, select)[0])
    if select:
        return []
    rendering, blocks, section = render(document, format), [], ""
    for line in filter(str.strip, rendering.text.split("\n")):
        is_page_number = rendering.pages and re.fullmatch(r"\[page \d+\]", line)
        section = line.strip("#[] ") if is_page_number or re.match(r"#{1,6} ", line) else section
        if not is_page_number:  # it is no block, or text that flows on to the next page would have changed
            blocks.append(Block(line, section, is_printed=bool(rendering.pages)))
    return blocks


def surely_own(document: Document) -> list[Block]:
    """Blocking. Where `blocks_of` takes a doubtful block of a web page for wording, this leaves it out."""
    source = source_of(document)
    return list(_page_blocks(source.text, document.capture.url, "")[1]) if source and source.is_html else []


def check_selector(select: str) -> None:
    try:
        visible_page("").select(select)
    except ValueError as error:
        raise InvalidArgument.expected("select", f"a CSS selector ({error})", select) from error


@lru_cache(maxsize=4)  # judging a capture and comparing it parse it once
def _page_blocks(source: str, url: str, select: str) -> tuple[list[Block], list[Block]]:
    """All of them, and those that are surely the page's own."""
    return _blocks_in(visible_page(source, url), select)


def _markup_key(page: Tree, select: str) -> tuple[bytes, str]:
    """Equal for captures that differ only in scripts, styles, comments and metadata, as close ones do."""
    for comment in cast(list[Comment], page.xpath("//comment()")):
        comment.data = ""
    if not select:
        page.remove("meta:empty, link:empty")
    return hashlib.sha256(page.html.encode(errors="surrogatepass")).digest(), select


@cached(LRUCache(4), key=_markup_key, condition=threading.Condition())
def _blocks_in(page: Tree, select: str) -> tuple[list[Block], list[Block]]:
    layout = None if select else _Layout(page)
    lines = list(_lines(page, select))
    hidden = _hidden(page, lines)
    around = list(layout.surroundings(lines)) if layout else [False] * len(lines)
    headings = sum(line.is_heading and not is_around for line, is_around in zip(lines, around, strict=True))
    blocks, section = [], ""
    for line, is_around in zip(lines, around, strict=True):
        if not is_around and (line.is_heading or (line.is_bold and headings < _MIN_HEADINGS)):
            section = line.text
        blocks.append(Block(line.text, section, is_around, is_hidden=line.prose > 0 and line.is_in(hidden)))
    doubts = layout.doubts(lines) if layout else around
    return blocks, [one for one, doubt in zip(blocks, doubts, strict=True) if not (doubt or one.is_around)]


def _hidden(page: Tree, lines: list[_Line]) -> set[Element]:
    """Not what holds most of the prose: a script shows that once the page has loaded."""
    styled = (one for one in page.select("[style*=none i]") if _NO_DISPLAY.search(str(one.attr("style"))))
    found = {*page.select("[hidden]"), *styled}
    prose, total = _prose_by_element(lines if found else ()), sum(line.prose for line in lines)
    return {element for element in found if 0 < prose[element] <= total / 2}


class _Layout:
    """What a page's markup says of its parts. It is believed only as far as the page's prose bears it out."""

    def __init__(self, page: Tree) -> None:
        self._main, self._titles = set(page.select("main, [role=main]")), set(page.select("h1"))
        self._menus = set(page.select(_MENUS))
        self._comments = set(page.select("body [class*=comment i], body [id*=comment i]"))
        self._quotations = set(page.select("blockquote"))
        self._kinds: defaultdict[str, set[Element]] = defaultdict(set)
        self._kinds.update({selector: set(page.select(selector)) for selector in _LANDMARKS})
        for element in page.select("body [class], body [id]"):
            names = _names_in(f"{element.attr('class')} {element.attr('id')}")
            for name in () if names and _is_section(element) else names:
                self._kinds[name].add(element)
        self._notices = {
            element
            for kind in _NOTICES
            for element in self._kinds[kind]
            if element.select_one("button") and not element.select_one("h1, main")
        }
        """A list of cookies can be longer than the page that it covers."""

    def surroundings(self, lines: list[_Line]) -> Iterator[bool]:
        menus, *kinds = self._believed(lines, [self._menus, *self._kinds.values()])
        marked = menus.union(*kinds)
        free = [number for number, line in enumerate(lines) if not line.is_in(marked)]
        body = _body([lines[number] for number in free])
        prose = [number for number in free if lines[number].prose and body in lines[number].path]
        first, last = (prose[0], prose[-1]) if prose else (0, 0)
        title = max((n for n, line in enumerate(lines[: first + 1]) if line.is_in(self._titles)), default=-1)
        footers = marked & (self._kinds["footer"] | self._kinds[_FOOTERS])
        end = max((n for n in range(last, len(lines)) if lines[n].is_in(footers)), default=len(lines))
        regions = (
            _regions_of_links(lines, lines[first].path[: lines[first].path.index(body)]) if body else set()
        )
        is_main_known = body is not None and lines[first].is_in(self._main)
        for number, line in enumerate(lines):
            is_in_body, is_below_title = body in line.path, 0 <= title <= number < first
            if line.is_in(menus):
                yield True
            elif line.is_in(marked):
                is_among_prose = is_in_body and (first < number < last or line.is_in(self._quotations))
                yield line.is_link or not (is_among_prose or is_below_title)
            elif body is None or number == title:
                yield False
            elif is_in_body or line.is_in(self._main):
                yield line.is_link and number < title
            elif is_main_known and not is_below_title:
                yield True
            else:
                is_outside = (number < title and not line.prose) or number > end
                yield is_outside or line.is_link or (not line.prose and line.is_in(regions))

    def doubts(self, lines: list[_Line]) -> list[bool]:
        """What the markup alone sets aside. Around a notice, a footer may be most of the prose."""
        half = sum(len(line.text) for line in lines) / 2
        titled = {element for title in self._titles for element in title.ancestors}
        # `class="has-sidebar"` is no sidebar, and a tag that is never closed holds the whole page.
        marked = self._menus.union(*(self._kinds[kind] for kind in _LANDMARKS)) - titled
        wrappers = self._main.union(*(main.ancestors for main in self._main))
        kinds = [kind - wrappers for kind in (self._menus, self._comments, *self._kinds.values())]
        any_kind = set[Element]().union(*kinds)
        held = [line for line in lines if line.is_in(any_kind)]
        for kind in filter(None, kinds):
            if sum(len(line.text) for line in held if line.is_in(kind)) <= half:
                marked |= kind
        marked -= wrappers
        doubts = [line.is_link or line.is_in(marked) for line in lines]
        free = [line for line, doubt in zip(lines, doubts, strict=True) if not doubt]
        # An empty `<main>` is a shell's, unless the page plainly stands beside it.
        is_shell = self._main and sum(len(line.text) for line in free) < _MAX_SHELL_CHARS
        if is_shell or any(line.is_in(self._main) for line in free):
            return [doubt or not line.is_in(self._main) for line, doubt in zip(lines, doubts, strict=True)]
        return doubts

    def _believed(self, lines: list[_Line], kinds: list[set[Element]]) -> Iterator[set[Element]]:
        """`class="has-sidebar"` is no sidebar, and the sections of a cookie policy are no cookie notice."""
        prose = _prose_by_element(lines)
        with_prose = [line for line in lines if line.prose]
        in_main = [line for line in lines if line.is_in(self._main)]
        limit = _MAX_SURROUNDINGS_SHARE * sum(line.prose for line in with_prose)
        sure: set[Element] = set()
        if sum(line.prose for line in with_prose if not line.is_in(self._notices)) >= _MIN_BODY_BYTES:
            sure |= self._notices
        if sum(line.prose for line in in_main) >= _MIN_BODY_BYTES:
            sure |= set(prose).difference(*(line.path for line in in_main))
        for kind in kinds:
            small = {element for element in kind if prose[element] <= limit}
            if small and sum(line.prose for line in with_prose if line.is_in(small)) > limit:
                small = {element for element in small if not prose[element]}
            yield small | (kind & sure)


def _is_section(element: Element) -> bool:
    """A policy's section on cookies has a heading and prose, and no button to press."""
    if element.parent and element.parent.closest(_HEADINGS):
        return True
    heading = element if element.matches(_HEADINGS) else element.select_one(_HEADINGS)
    if (
        heading is None
        or element.select_one("button, input, [role=button]")
        or heading.select_one("a[href]:not([href^='#'])")
    ):
        return False
    linked = sum(len(link.text) for link in element.select("a[href]"))
    return (
        element.text.lstrip().startswith(heading.text.strip())
        and 5 * linked < len(element.text.strip())
        and not element.closest("footer, aside")
    )


@lru_cache(maxsize=4_096)
def _names_in(attributes: str) -> list[str]:
    return _NAMES.findall(re.sub(r"[A-Z](?<=[a-z].)", lambda capital: f"-{capital[0]}", attributes).lower())


def _prose_by_element(lines: Iterable[_Line]) -> Counter[Element]:
    prose: Counter[Element] = Counter()
    for line in lines:
        for element in line.path if line.prose else ():
            prose[element] += line.prose
    return prose


def _body(lines: list[_Line]) -> Element | None:
    """The innermost element that holds nearly all the prose."""
    total = sum(line.prose for line in lines)
    holders = [element for element, size in _prose_by_element(lines).items() if size >= _BODY_SHARE * total]
    return holders[-1] if total >= _MIN_BODY_BYTES else None


def _regions_of_links(lines: list[_Line], above_body: tuple[Element, ...]) -> set[Element]:
    """The parts beside the body in which most lines are links: menus and footers not named so."""
    votes: Counter[Element] = Counter()
    above = set(above_body)
    for line in lines:
        if region := next((element for element in line.path if element not in above), None):
            votes[region] += 1 if line.is_link else -1
    return set(+votes)


def _number_runs(page: Tree, select: str) -> list[_Run]:
    """Writes a number into each run of text, so that a line of the plain text tells its elements."""
    selected = set(page.select(select)) if select else set()
    links, bold, headings = (set(page.select(selector)) for selector in (_LINKS, "b, strong", _HEADINGS))
    places: dict[object, _Place] = {page: _Place((), False, False, False)}
    runs: list[_Run] = []
    for node in page.descendants:
        place = places[node.parent]
        if isinstance(node, Element):
            places[node] = _Place(
                (*place.path, node) if len(place.path) < _MAX_DEPTH or node in selected else place.path,
                place.is_link or node in links,
                place.is_bold or node in bold,
                place.is_heading or node in headings,
            )
        elif not isinstance(node, Text):  # a shadow root holds text too, and is no element
            places[node] = place
        elif select and selected.isdisjoint(place.path):
            node.data = " "
        elif letters := "".join((text := node.data).split()):
            first = letters[0]
            node.data = text.replace(_OPEN, "").replace(first, f"{_OPEN}{len(runs)}{_CLOSE}{first}", 1)
            runs.append(_Run(len(letters.encode()), place))
    return runs


def _lines(page: Tree, select: str) -> Iterator[_Line]:
    runs, found = _number_runs(page, select), list[_Run]()
    for pieces in map(_MARK.split, plain_text(page).split("\n")):
        found = [runs[int(number)] for number in pieces[1::2]] or found[-1:]
        if found and (text := "".join(pieces[::2])).strip():
            yield _line_of(text, found)


def _line_of(text: str, runs: list[_Run]) -> _Line:
    longest, size, unlinked, unbold = runs[0], 0, 0, 0
    for run in runs:
        size += run.size
        unlinked += 0 if run.place.is_link else run.size
        unbold += 0 if run.place.is_bold else run.size
        longest = run if run.size > longest.size else longest
    is_short = len(text) <= _MAX_HEADING_CHARS and " | " not in text
    return _Line(
        text,
        longest.place.path,
        prose=unlinked if unlinked >= _PROSE_BYTES else 0,
        is_link=5 * unlinked <= size,
        is_heading=is_short and longest.place.is_heading,
        is_bold=is_short and unbold <= 6 < size,
    )
