"""What a page is said to say: its markup, what nobody sees, and words that are out of reach."""

import base64
import gzip
import json
import unicodedata

import pytest
from text.pages import document, rendered

from pastweb.text.find import look_for
from pastweb.text.html.page import plain_text, visible_page

PROSE = "<p>The harbour board met on Tuesday and agreed, after a long debate, to raise the mooring fees.</p>"
MENU = "<ul>" + "".join(f"<li><a href=/{n}>Section number {n}</a>" for n in range(60)) + "</ul>"
CLAUSE = "We never sell your data"


def state(body, phrase, format="markdown"):
    found = look_for(document(body), format, phrase)
    return found.reason or found.state


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>6</sup> of H<sub>2</sub>O on the 1<sup>st</sup>", "10⁶ of H₂O on the 1st"),
        ("2<sup>n+1</sup>", "2^(n+1)"),
        ("We <del>never</del> sell", "We ~~never~~ sell"),
        ("<del>40</del><ins>55</ins>", "~~40~~ 55"),
        ("<s>no <b>more</b> <del>fees</del> </s>now", "~~no more fees~~ now"),
        ("<strike><p>one<p>two</p></strike>", "~~one~~\n~~two~~"),
        ('<b style="text-decoration: line-through">40</b> 55', "~~40~~ 55"),
        ("<table><tr><td>Backups<td><img alt=Yes></table>", "Backups | Yes"),
        ("<table><tr><td>Backups<td><svg><title>No</title></svg></table>", "Backups | No"),
        ("<table><tr><td>Backups<td><i aria-label=No></i></table>", "Backups | No"),
        ("Status: <img alt=Approved>", "Status: [image: Approved]"),
        ("We <img alt=❤> boats", "We ❤ boats"),
        (
            "<a href=/><img alt=Home> Home</a><img alt=a.png><button><svg aria-label=Close></svg></button>",
            "Home",
        ),
        ("Fee <input value=40><input type=hidden value=x><input type=password value=y>", "Fee 40"),
        ("<input type=checkbox checked>Share<br><input type=checkbox>Sell", "☑ Share\nSell"),
        ("<select><option>Monthly<option selected>Yearly</select>", "Monthly\n☑ Yearly"),
        ("<ol type=a start=2><li>x<li value=27>y</ol>", "b. x\naa. y"),
        ("<ol type=I start=4><li><p>x</ol><ol reversed><li>y<li>z</ol>", "IV. x\n2. y\n1. z"),
        ("<ol start=7><li><div><p>x<p>y</div><li><b>z</b></ol>", "7. x\ny\n8. z"),
        ("a <q>free</q> berth", "a “free” berth"),
        ("<p><ruby>港<rp>(<rt>みなと<rp>)</ruby>の料金", "港の料金 ⟨みなと⟩"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "1/(x^2)"),
        ("Done <progress value=70 max=100>70%</progress>", "Done 70/100"),
        ('<iframe srcdoc="<p>Fees <del>rise</del>"></iframe>', "Fees ~~rise~~"),
    ],
)
def test_markup_that_carries_meaning_is_in_the_text_once(markup, text):
    assert rendered(markup).text == plain_text(visible_page(markup)) == text


@pytest.mark.parametrize("format", ["text", "markdown", "article"])
@pytest.mark.parametrize(
    ("markup", "phrase", "expected"),
    [
        ("We <del>never</del> sell", "we never sell", "struck"),
        ("We <del>never sell <a href=/d>data</a></del>", "never sell data", "struck"),
        ("We <del>never</del> sell", "we sell", "present"),
        ("We <del>never</del> sell", "we ~~never~~ sell", "present"),
        ("<del>40</del><ins>55</ins> euros", "55 euros", "present"),
        ("10<sup>6</sup> boats", "106", "absent"),
        ("10<sup>6</sup> boats", "10^6 boats", "present"),
        ("the space C<sup>n</sup>", "space Cn", "present"),
        ("<ol start=4><li><img alt=Quay> Fees rise</ol>", "4. Fees rise", "present"),
        ("9 m<sup>2</sup> of H<sub>2</sub>O", "9 m2 of H2O", "present"),
        ("the fee<sup>1</sup> is due<sup><a href=#n>[2]</a></sup> now", "the fee is due now", "present"),
        ("Press <img alt=Gear> to go on", "press to go on", "present"),
        ("Press <img alt=Gear> to go on", "press gear to go on", "present"),
        ("<a href=/t>Terms</a><a href=/p>Privacy</a>", "privacy", "present"),
        ("<a href=/privacy-policy>Read it</a>", "privacy policy", "absent"),
        ("<footer>Registered in Kiel</footer>", "registered in Kiel", "present"),
    ],
)
def test_a_phrase_is_found_as_a_person_reads_it(markup, phrase, expected, format):
    assert state(f"<article>{PROSE * 3}<p>{markup}</article>", phrase, format) == expected


@pytest.mark.parametrize("format", ["text", "markdown", "article"])
def test_what_nobody_sees_changes_nothing(format):
    seen = f"<title>Café</title>{PROSE * 3}<p>The café will cooperate <b>now</b>"
    unseen = unicodedata.normalize("NFD", seen).replace("coop", "co&shy;op").replace(" will", " \u200b will")
    assert rendered(f"{unseen}<p>&#xfeff;", format) == rendered(seen, format)
    assert rendered("co\xadop e\u0301", format, "text/plain").text == "coop é"


@pytest.mark.parametrize("key", [7, 200])
def test_a_masked_address_is_read(key):
    code = bytes([key, *(byte ^ key for byte in b"port@a.test")]).hex()
    page = f"<a href=/cdn-cgi/l/email-protection#{code}>Ask <span data-cfemail={code}>[email protected]"
    assert rendered(page).text == "Ask port@a.test"
    assert rendered(page, "markdown").text == "[Ask port@a.test](mailto:port@a.test)"


TREE = ["We ", ["$", "b", None, {"children": "never"}], " sell your data"]


@pytest.mark.parametrize(
    "embedding",
    [
        f"<script id=__NEXT_DATA__ type=application/json>{json.dumps({'body': CLAUSE})}</script>",
        r'<script>x="\u003cp\u003eWe \u003cb\u003enever\u003c/b\u003e&nbsp;sell\nyour data"</script>',
        f"<script>self.__next_f.push([1,{json.dumps(json.dumps(TREE))}])</script>",
        '<script>f.push([1,"We never se"])</script><script>f.push([1,"ll your data"])</script>',
        f"<script>atob('{base64.b64encode(f'<p>{CLAUSE}, ever.</p>'.encode()).decode()}')</script>",
        f"<template><p>{CLAUSE}</template>",
        f'<div data-page="{{&quot;body&quot;:&quot;{CLAUSE}&quot;}}"></div>',
        f"<div data-text={CLAUSE.replace(' ', '%20')}></div>",
    ],
    ids=range(8),
)
def test_embedded_words_are_never_called_absent(embedding):
    assert state(PROSE * 5 + embedding, CLAUSE) == "embedded"
    assert state(PROSE * 5 + embedding, "we always sell your data") == "absent"
    assert state(f"{MENU}<main></main><script src=a.js></script>{embedding}", CLAUSE) == "present"


def test_a_name_in_a_program_is_not_a_word_of_the_page():
    page = f"{PROSE}<script>document.cookie=ten_euros</script>"
    assert (state(page, "cookie"), state(page, "ten euros")) == ("absent", "absent")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<main><h1>Terms</h1></main><script src=a.js></script>", "unreadable"),
        ("<div id=content></div><script src=a.js></script>", "unreadable"),
        ("<h1>Terms</h1><iframe src=/terms></iframe>", "unreadable"),
        (f"{PROSE * 5}<embed src=/terms.pdf>", "unreadable"),
        (f"{PROSE * 5}<main><object data=/terms></object></main>", "unreadable"),
        (f"{PROSE * 5}<iframe src=/map></iframe>", "absent"),
        ("<iframe src=/counter width=1></iframe>", "absent"),
        ("<main><p>Closed on Sundays.</main><script src=a.js></script>", "absent"),
        ("<main><a href=/r>Report</a></main><script src=a.js></script>", "absent"),
    ],
    ids=range(9),
)
def test_nothing_is_absent_from_a_page_whose_content_is_elsewhere(body, expected):
    assert state(MENU + body, CLAUSE) == expected


def test_a_frame_that_holds_the_content_is_named():
    assert rendered("<h1>Terms</h1><iframe src=/t></iframe>").text == "Terms\nframe: http://harbour.test/t"


def test_real_shells_are_recognised(shared):
    paths = list((shared / "corpus/not-the-page").glob("script-*"))
    assert [rendered(gzip.decompress(path.read_bytes())).is_script_shell for path in paths] == [True] * 7
