import gzip
import urllib.error
import urllib.request

from msgspec.structs import replace
from store.pages import HTML, day, page
from support.pywb import pywb

URL = "https://harbour.test/fees"


def get(url):
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        body = response.read()
        return response.status, gzip.decompress(body) if response.headers["Content-Encoding"] else body


def test_pywb_replays_every_sighting(store, folder, tmp_path):
    stale = (*HTML, ("Transfer-Encoding", "chunked"), ("Content-Encoding", "gzip"), ("Content-Length", "3"))
    documents = [page(URL, text, day(number)) for number, text in enumerate("ABA", 1)]
    documents += [page(URL, "Taken down", day(4), status=410), page(URL, "Plain", day(5), headers=stale)]
    zipped = page(URL, "Zipped", day(6), headers=(*HTML, ("Content-Encoding", "gzip")))
    documents.append(replace(zipped, received=gzip.compress(zipped.body)))
    for document in documents:
        store.keep(document, "fetch")
    with pywb(tmp_path, folder.glob("warc/*")) as collection:
        replayed = [get(f"{collection}/{one.capture.stamp}id_/{URL}") for one in documents]
    assert replayed == [(one.capture.status, one.body) for one in documents]
