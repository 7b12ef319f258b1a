"""A real pywb on loopback."""

import io
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.world import free_port

PROGRAMS = Path(__file__).resolve().parents[2] / ".tools/pywb" / ("Scripts" if os.name == "nt" else "bin")


@contextmanager
def pywb(folder, warcs):
    """Gives the URL of a collection that holds these files."""
    if not PROGRAMS.is_dir():
        pytest.skip("pywb is not installed; `python3 bootstrap.py test` installs it")
    for words in (["init", "all-files"], ["add", "all-files", *warcs]):
        subprocess.run([PROGRAMS / "wb-manager", *words], cwd=folder, check=True, capture_output=True)
    port = free_port()
    command = [PROGRAMS / "wayback", "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while True:
                assert server.poll() is None, "pywb did not start"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/all-files"
        finally:
            server.kill()


def write_warc(path, pages):
    """`pages` are (URL, 14-digit stamp, HTML bytes)."""
    from warcio import StatusAndHeaders, WARCWriter

    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=True)
        for url, s, body in pages:
            headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
            date = {"WARC-Date": f"{s[:4]}-{s[4:6]}-{s[6:8]}T{s[8:10]}:{s[10:12]}:{s[12:]}Z"}
            options = {"payload": io.BytesIO(body), "http_headers": headers, "warc_headers_dict": date}
            writer.write_record(writer.create_warc_record(url, "response", **options))
    return path
