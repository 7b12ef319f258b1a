import gzip
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from msgspec.structs import replace
from store.pages import HTML, day, page

PYWB = Path(__file__).parents[2] / ".tools" / "pywb" / ("Scripts" if os.name == "nt" else "bin")
URL = "https://harbour.test/fees"


def get(url):
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        body = response.read()
        return response.status, gzip.decompress(body) if response.headers["Content-Encoding"] else body


def wait_for(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    pytest.fail("pywb did not start")


@pytest.mark.skipif(not PYWB.is_dir(), reason="pywb is not installed; run bootstrap.py")
def test_pywb_replays_every_sighting(store, folder, tmp_path):
    stale = (*HTML, ("Transfer-Encoding", "chunked"), ("Content-Encoding", "gzip"), ("Content-Length", "3"))
    documents = [page(URL, text, day(number)) for number, text in enumerate("ABA", 1)]
    documents += [page(URL, "Taken down", day(4), status=410), page(URL, "Plain", day(5), headers=stale)]
    zipped = page(URL, "Zipped", day(6), headers=(*HTML, ("Content-Encoding", "gzip")))
    documents.append(replace(zipped, received=gzip.compress(zipped.body)))
    for document in documents:
        store.keep(document, "fetch")
    for arguments in (["init", "ours"], ["add", "ours", *folder.glob("warc/*")]):
        subprocess.run([PYWB / "wb-manager", *arguments], cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [PYWB / "wayback", "-b", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(port)
            replayed = [
                get(f"http://127.0.0.1:{port}/ours/{one.capture.stamp}id_/{URL}") for one in documents
            ]
        finally:
            server.kill()
    assert replayed == [(one.capture.status, one.body) for one in documents]
