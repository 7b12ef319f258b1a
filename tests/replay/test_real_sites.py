"""Real archived sites, viewed and restored."""

import json
from urllib.parse import unquote, urljoin, urlsplit

import pytest
import turbohtml
from warcio import ArchiveIterator

from pastweb.model import urls

SITES = ["archive-org", "wikipedia", "books-toscrape", "webrecorder", "kiwix", "solidarite"]
SHOWN = """() => ({
    broken: [...document.images].filter(one => one.src != 'data:,' && !one.naturalWidth).length,
    fonts: [...document.fonts].filter(one => one.status == 'loaded').length,
})"""


def loaded_by(tab, path):
    """The distinct pictures and sheets that the page and its frames load."""
    session, loaded = tab.context.new_cdp_session(tab), {"Image": set(), "Stylesheet": set()}
    session.on("Network.responseReceived", lambda e: loaded.get(e["type"], set()).add(e["response"]["url"]))
    session.send("Network.enable")
    tab.goto(path.as_uri())
    tab.evaluate("document.fonts.ready.then(() => 0)")
    return {kind: {url for url in found if url != "data:,"} for kind, found in loaded.items()}


@pytest.mark.parametrize("name", SITES)
def test_a_real_site_shows_all_the_pictures_styles_and_fonts_that_its_file_holds(
    shared, archive, chromium, tmp_path, name
):
    folder = shared / "corpus/sites"
    site = next(
        one for one in json.loads((folder / "index.json").read_bytes()) if one["file"].startswith(name)
    )
    archive.import_([folder / site["file"]])
    viewed = archive.view(site["entry_url"], out=tmp_path / "page.html")
    found = {urls.page_key(asset.url) for asset in viewed.assets}
    assert [
        url for kind in site["loaded_urls"].values() for url in kind if urls.page_key(url) not in found
    ] == []
    with chromium() as tab:
        loaded, shown = loaded_by(tab, tmp_path / "page.html"), tab.evaluate(SHOWN)
    pictures = {archive.get(url).content for url in site["loaded_urls"]["image"]}  # equal ones load as one
    assert len(loaded["Image"]) >= len(pictures)
    assert len(loaded["Stylesheet"]) >= site["loads"]["stylesheet"]
    assert shown["fonts"] >= site["loads"]["font"]
    assert not shown["broken"]


def archived(warc):
    """The pages in a file, and every address that it has or that redirects to one it has."""
    pages, held, redirects = {}, set(), {}
    with warc.open("rb") as file:
        for record in ArchiveIterator(file):
            if record.rec_type != "response" or not (headers := record.http_headers):
                continue
            url, status = record.rec_headers["WARC-Target-URI"], headers.get_statuscode()
            if status == "200":
                held.add(urls.page_key(url))
                pages[url] = record.content_stream().read()
            elif headers["location"]:
                redirects[urls.page_key(url)] = urls.page_key(urljoin(url, headers["location"]))
    return pages, held | {key for key, target in redirects.items() if target in held}


@pytest.mark.parametrize(
    ("file", "site", "least"),
    [("warc/pywb/iana.warc.gz", "iana.org", 385), ("sites/archive-org-2008.warc.gz", "archive.org", 1_000)],
)
def test_every_link_to_an_archived_target_works_from_disk(
    shared, archive, chromium, tmp_path, file, site, least
):
    folder = tmp_path / "site"
    archive.import_([shared / "corpus" / file])
    restored = archive.restore(site, folder)
    pages, held = archived(shared / "corpus" / file)
    record = json.loads((folder / "pastweb-restore.json").read_bytes())["files"]
    working, dead = 0, []
    for name, source in record.items():
        if not name.endswith(".html"):
            continue
        before = turbohtml.parse(pages[source["url"]])
        links = before.select("a[href], area[href]")
        after = turbohtml.parse((folder / name).read_bytes()).select("a[href], area[href]")
        for old, new in zip(links, after[len(after) - len(links) :], strict=True):
            url = urls.clean(old.attr("href"), before.base_url(source["url"]))
            if (
                not url
                or urls.page_key(url) not in held
                or not urls.surt(url).startswith(urls.surt(f"http://{site}"))
            ):
                continue
            path = unquote(urlsplit(urljoin(f"/{name}", new.attr("href"))).path)[1:]
            if new.attr("href") != "#-" and (folder / path).is_file():
                working += 1
            else:
                dead.append(url)
    assert (dead, restored.exit_code) == ([], 0)
    assert working >= least
    with chromium() as tab:
        loaded = loaded_by(tab, folder / "index.html")
        assert loaded["Image"] and loaded["Stylesheet"] and not tab.evaluate(SHOWN)["broken"]
        tab.click("a[href^='about/']:visible")
        assert tab.url.startswith((folder / "about").as_uri()) and "About" in tab.title()
