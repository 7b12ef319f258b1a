"""Word, Excel and PowerPoint files, their OpenDocument and older forms, RTF and EPUB."""

import re

from pastweb.text import fold, pdf
from pastweb.text.extract import extract
from pastweb.text.links import written_links
from pastweb.text.markup import without_invisible
from pastweb.text.rendering import Format, Rendering, as_title, unreadable

_MARKS = re.compile(
    r"""\\(?P<escaped>[!-/:-@\[-`{-~])
    | ^[ >]*+ (?: \#{1,6}[ ] | -[ ] | ```.* | \|(?:[ :]*+-{3,}+[ :]*+\|)++$ | \| ) | \|$ | \\$
    | \*++ | !?\[(?!\^) | ` | <a[ ]id="[^"]*+"></a>""",
    re.VERBOSE | re.MULTILINE,
)


def render_office(body: bytes, format: Format) -> Rendering:
    if format == "raw":
        return unreadable(
            f"the body is a binary file of {len(body):,} bytes; format=text gives any text in it"
        )
    extraction = extract("office", body, pdf.TIMEOUT_S)
    if extraction.fault or extraction.is_interrupted:
        fault = extraction.fault or "could not be read within the limits of time and memory"
        note = (
            f"this ZIP archive or office document of {len(body):,} bytes {fault}, so it has no text to show"
        )
        return unreadable(note, is_interrupted=extraction.is_interrupted)
    text = without_invisible("\n\n".join(filter(None, extraction.texts))).strip()
    if not text:
        return unreadable("this office document has no text; it may hold only pictures")
    text = written_links(text) if format == "links" else _plain(text) if format == "text" else text
    return Rendering(text, title=as_title(extraction.title))


def _plain(markdown: str) -> str:
    """One block a line, as format=text gives for HTML."""
    text = fold.LINK_TARGET.sub("", markdown.replace("<br>", " "))
    lines = _MARKS.sub(lambda mark: mark["escaped"] or "", text).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines if line.strip("| "))
