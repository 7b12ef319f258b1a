"""Markup that changes what a page says, as text: struck words, powers, icons, ticks and numbering."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import cast

from turbohtml import Document, Element, Node, Text

from pastweb.text.converted import Format

# Joiners shape other scripts and emoji, so they go only where they follow a Latin letter.
_UNSEEN = "\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_JOINERS = "\u200c\u200d"
# It opens with one set of characters, which the engine scans for five times faster than for a choice.
_INVISIBLE = re.compile(
    f"[{_UNSEEN}{_JOINERS}](?:(?<![{_JOINERS}])(?:(?<= .)[{_UNSEEN}]* )?|(?<![^\x00-\u024f].))"
)
_INVISIBLE_OR_ACCENT = re.compile(f"[{_UNSEEN}{_JOINERS}\u0300-\u036f]")
_ASCII = bytes(range(128))
_RAISED = str.maketrans("0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_FIGURE = re.compile(r"[0-9+−=(), -]*[0-9][0-9+−=(), -]*|[+−-]")
# These read the same on the line: 1st, Mme, TM, [1].
_ORDINARY = re.compile(r"st|nd|rd|th|[eè]?re?s?|[eè]?mes?|lles?|nde|[eoa]s?|tm|sm|\W.*", re.IGNORECASE)
_FILE_NAME = re.compile(r"://|\.(?:jpe?g|png|gif|svg|webp|avif)\b", re.IGNORECASE)
_LINE_THROUGH = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE)
_BREAKS = "p, div, li, br, tr, td, th, dt, dd, h1, h2, h3, h4, h5, h6, pre, blockquote"
_STRUCK_TAGS = ("del", "s", "strike")
_SURROUNDINGS = "nav, header, footer, aside, noscript"
MASKED_LINK = "/cdn-cgi/l/email-protection#"
_ROMAN = dict(
    zip(
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        strict=True,
    )
)
_FORMULAS = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}
_MIN_REPEAT_CHARS = 20
_MAX_SCRIPT_CHARS = 20
TICK = "☑"


def without_invisible(text: str) -> str:
    """Without what nobody sees: soft hyphens, zero-width characters, and the way an accent is encoded."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)) if may_have_invisible(text) else text


def may_have_invisible(text: str) -> bool:
    if text.isascii():
        return False
    others = text.encode(errors="replace").translate(None, _ASCII).decode()  # far shorter, in most pages
    return bool(_INVISIBLE_OR_ACCENT.search(others)) or not unicodedata.is_normalized("NFC", others)


def remove_invisible(page: Document, text: str) -> None:
    """Removes from the page the invisible characters that its text shows it to have."""
    if test := " or ".join(f"contains(., '{char}')" for char in {run[0] for run in _INVISIBLE.findall(text)}):
        for holder in cast(list[Element], page.xpath(f"//text()[{test}]/..")):
            for node in holder.children:
                if isinstance(node, Text):
                    node.data = _INVISIBLE.sub("", node.data)


def attribute(element: Element, name: str) -> str:
    return element.attr(name) or ""


def unmasked(code: str) -> str:
    """Cloudflare hides each e-mail address under a key that is new on every visit. Empty if this is none."""
    with suppress(ValueError):
        key, *masked = bytes.fromhex(code)
        if (address := bytes(byte ^ key for byte in masked).decode()).isprintable():
            return address
    return ""


def write_out(page: Document, format: Format) -> None:
    """Markdown's converter writes an image's label itself, and an article has none."""
    found = page.select(f"{_WRITTEN}, img[alt]" if format == "text" else _WRITTEN)
    said: set[str] = set()
    first_words = cache(lambda holder: next(iter(holder.stripped_strings), ""))
    # From the last, so that what is inside an element is written before the element is read.
    for element in reversed(found):
        if (code := element.attr("data-cfemail")) and (address := unmasked(code)):
            element.replace_with(Text(address))
        elif writer := _WRITERS.get(element.tag):
            writer(element)
        elif (
            format in ("text", "markdown")
            and (label := _label(element))
            and not _is_decoration(element, label, first_words)
        ):
            if len(label) >= _MIN_REPEAT_CHARS and label in (said := said or set(page.stripped_strings)):
                continue
            _write_label(element, label, is_marked=format == "text")
    for element in found:
        tag = element.tag
        if tag == "ruby":
            _ruby(element)
        elif tag in _STRUCK_TAGS or "line-through" in (element.attr("style") or ""):
            _strike(element)


def _write_label(image: Element, label: str, *, is_marked: bool) -> None:
    """Marked, a label cannot be taken for the words around it. In a cell or a heading it is the words."""
    if any(map(str.isalnum, label)):
        is_the_words = image.closest("td, th, dd, h1, h2, h3") and not _has_words_beside(image)
        if is_marked and not is_the_words:
            label = f"[image: {label.replace('[', '(').replace(']', ')')}]"
        label = f" {label} "
    if image.tag == "img":
        image.tag = "span"
    image.set_text(label)


def _label(image: Element) -> str:
    """Of an image, or of an icon: an element with a name and no text."""
    if image.tag == "img":
        label = image.attr("alt")
    elif image.tag == "svg":
        label = None if image.select_one("text") else image.attr("aria-label")
    else:
        label = None if next(iter(image.children), None) else image.attr("aria-label") or image.attr("title")
    return " ".join(label.split()) if label else ""


def _is_decoration(image: Element, label: str, first_words: Callable[[Node], str]) -> bool:
    """It names a control or a logo, or repeats the words beside it. In a cell it is data all the same."""
    if image.attr("aria-hidden") == "true" or _FILE_NAME.search(label):
        return True
    holder = image.closest("a, button, td, nav, header, footer, aside, noscript")
    if isinstance(holder, Element) and holder.tag != "td":
        is_link_text = (
            image.tag == "img" and holder.tag in ("a", "button") and not holder.closest(_SURROUNDINGS)
        )
        return bool(first_words(holder)) or not (is_link_text or holder.closest("td"))
    return first_words(image.parent or image).casefold() == label.casefold()


def _has_words_beside(image: Element) -> bool:
    return any(
        isinstance(node, Text) and node.data.strip() for node in (image.previous_sibling, image.next_sibling)
    )


def _texts(node: Node) -> list[Text]:
    return [text for text in node.descendants if isinstance(text, Text)]


def _children(element: Element) -> list[Element]:
    return [child for child in element.children if isinstance(child, Element)]


def _strike(element: Element) -> None:
    """Puts `~~` around each line's worth of struck text."""
    if element.tag in _STRUCK_TAGS:
        element.tag = "span"
    elif not _LINE_THROUGH.search(attribute(element, "style")):
        return
    texts = [text for text in _texts(element) if text.data.strip()]
    if not texts or "~~" in texts[0].data:  # an element around it is struck already
        return
    is_code, is_one_line = element.closest("pre") is not None, element.select_one(_BREAKS) is None
    for text in texts:
        words = text.data.replace("~", "∼")
        if is_code or not is_one_line:
            words = re.sub(r"\S(?:.*\S)?", r"~~\g<0>~~", words if is_code else re.sub(r"\s+", " ", words))
        text.data = words
    if is_one_line and not is_code:
        texts[0].data = re.sub(r"\S", r"~~\g<0>", texts[0].data, count=1)
        words = texts[-1].data.rstrip()
        texts[-1].data = f"{words}~~{texts[-1].data[len(words) :]}"
    if isinstance(after := element.next_sibling, Element) and after.tag == "ins":
        element.insert_after(Text(" "))


def _script(element: Element) -> None:
    is_raised, words = element.tag == "sup", element.text.strip()
    if _FIGURE.fullmatch(words):
        for text in _texts(element):
            text.data = text.data.translate(_RAISED if is_raised else _LOWERED)
    elif (
        0 < len(words) <= _MAX_SCRIPT_CHARS
        and " " not in words
        and is_raised
        and not _ORDINARY.fullmatch(words)
    ):
        element.set_text(f"^{_grouped(words)}")


def _grouped(term: str) -> str:
    return term if term.isalnum() or len(term) == 1 else f"({term})"


def _formula(element: Element) -> None:
    terms = [_grouped("".join(child.text.split())) for child in _children(element)]
    if element.tag == "msqrt":
        element.set_text(f"√{_grouped(''.join(element.text.split()))}")
    elif len(terms) == (formula := _FORMULAS[element.tag]).count("{}"):
        element.set_text(formula.format(*terms))


def _quotation(element: Element) -> None:
    element.tag = "span"
    element.insert_before(Text("“"))
    element.insert_after(Text("”"))


def _ruby(element: Element) -> None:
    if reading := "".join(note.text.strip() for note in element.select("rt")):
        # After the block, so that its sentences stay whole.
        (element.remove("rt").closest(_BREAKS) or element).append(Text(f" ⟨{reading}⟩"))


def _input(element: Element) -> None:
    kind = attribute(element, "type").lower()
    if kind in ("checkbox", "radio"):
        value = TICK if "checked" in element.attrs else ""
    else:
        value = "" if kind in ("hidden", "password", "file", "color") else attribute(element, "value")
    if kind == "image":
        value = attribute(element, "alt")
    if value.strip():
        element.insert_after(Text(f" {value} "))


def _select(element: Element) -> None:
    options = element.select("option")
    # The first is chosen anyway.
    for option in options if "multiple" in element.attrs else options[1:]:
        if "selected" in option.attrs:
            option.insert(0, Text(f"{TICK} "))
    for labelled in element.select("optgroup[label], option[label]:empty"):
        labelled.insert(0, Text(attribute(labelled, "label")))


def _gauge(element: Element) -> None:
    if value := attribute(element, "value"):
        element.set_text(f" {value}/{attribute(element, 'max') or 1} ")


def _numbered_list(element: Element) -> None:
    """The converters count upwards in figures, so any other numbering is written into the items."""
    kind, step = attribute(element, "type"), -1 if "reversed" in element.attrs else 1
    if style := re.search(r"(lower|upper)-(alpha|latin|roman)", attribute(element, "style")):
        kind = "i" if style[2] == "roman" else "a"
        kind = kind.upper() if style[1] == "upper" else kind
    if step == 1 and kind not in ("a", "A", "i", "I"):
        return
    items = [child for child in _children(element) if child.tag == "li"]
    number = _whole(element, "start", len(items) if step < 0 else 1)
    for item in items:
        number = _whole(item, "value", number)
        label = f"{_numeral(number, kind)}. "
        if first := next(
            (node for node in item.descendants if isinstance(node, Text) and node.data.strip()), None
        ):
            first.data = label + first.data
        number += step
    element.tag = "ul"


def _whole(element: Element, name: str, default: int) -> int:
    value = attribute(element, name).strip()
    return int(value) if re.fullmatch(r"-?[0-9]{1,9}", value) else default


def _numeral(number: int, kind: str) -> str:
    if kind.lower() not in ("a", "i") or not 0 < number < 4_000:
        return str(number)
    letters = ""
    if kind.lower() == "i":
        for symbol, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            letters += symbol * times
    while number:
        number, place = divmod(number - 1, 26)
        letters = chr(ord("a") + place) + letters
    return letters.upper() if kind.isupper() else letters


_WRITERS: dict[str, Callable[[Element], None]] = {
    **dict.fromkeys(("sup", "sub"), _script),
    **dict.fromkeys((*_FORMULAS, "msqrt"), _formula),
    **dict.fromkeys(("meter", "progress"), _gauge),
    "q": _quotation,
    "input": _input,
    "select": _select,
    "ol": _numbered_list,
}
_ICONS = ("svg", "[role=img]", "i[aria-label]", "i[title]", "span[aria-label]", "span[title]")
_WRITTEN = ", ".join((*_WRITERS, *_STRUCK_TAGS, *_ICONS, "ruby", "[data-cfemail]", "[style*=line-through]"))
