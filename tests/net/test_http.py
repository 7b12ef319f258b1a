"""Replies as real servers write them, byte for byte."""

import shutil
import socketserver
import ssl
import subprocess
import sys
import threading

import pytest

from pastweb.errors import NoAnswer

BODY = b"<p>Harbour fees</p>"
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n"
LENGTH = b"Content-Length: %d\r\n" % len(BODY)
PAGE = HEAD + LENGTH + b"\r\n" + BODY


@pytest.fixture
def raw(world):
    """Serves these bytes at these paths, and gives the address."""

    def serve(replies, tls=None):
        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                lines = list(iter(lambda: self.rfile.readline().strip(), b""))
                self.wfile.write(replies[lines[0].split()[1].decode()])

        server = world.stack.enter_context(socketserver.TCPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        world.stack.callback(server.shutdown)
        world.configure(fetch={"allow": [host := f"127.0.0.1:{server.server_address[1]}"]})
        return f"http{'s' if tls else ''}://{host}"

    return serve


@pytest.mark.parametrize(("location", "path"), [(b"/caf\xe9", "/caf%E9"), ("/café".encode(), "/caf%C3%A9")])
def test_the_bytes_of_a_location_are_asked_for_as_they_came(world, raw, location, path):
    moved = b"HTTP/1.1 302 Found\r\nConnection: close\r\nLocation: %s\r\n\r\n" % location
    url = raw({"/": moved, path: PAGE})
    assert world.archive().fetch(url).capture.url == url + path


@pytest.mark.parametrize(
    "reply",
    [
        HEAD + b"Cache Control: no\r\n" + LENGTH + b"\r\n" + BODY,
        HEAD + LENGTH + LENGTH + b"\r\n" + BODY,
        HEAD + LENGTH + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY),
        PAGE + b"<!-- cached -->",
    ],
    ids=["space in a name", "two lengths", "length and chunks", "bytes after the end"],
)
def test_a_reply_that_only_browsers_forgive_names_browse(world, raw, reply):
    url = raw({"/": reply})
    with pytest.raises(NoAnswer, match="not valid HTTP; browse"):
        world.archive().fetch(url)


def test_a_reply_with_hundreds_of_headers_is_read(world, raw):
    url = raw({"/": PAGE.replace(LENGTH, b"X-Many: 1\r\n" * 500 + LENGTH)})
    assert "Harbour fees" in world.archive().fetch(url).text()


def test_a_socks_proxy_is_refused_in_one_line_and_not_spoken_to(world, site, monkeypatch):
    proxy = world.server()
    monkeypatch.setenv("all_proxy", f"socks5://ann:hunter2@{proxy.host}")
    with pytest.raises(NoAnswer, match="SOCKS proxies are not supported") as raised:
        world.archive().fetch(site.url)
    assert "\n" not in str(raised.value)
    assert "hunter2" not in str(raised.value)
    assert (proxy.connections_opened, site.connections_opened) == (0, 0)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("openssl"), reason="needs OpenSSL's store")
@pytest.mark.parametrize("store", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_certificate_is_accepted_once_the_system_trusts_it(world, raw, tmp_path, monkeypatch, store):
    (folder := tmp_path / "trusted").mkdir()
    key, certificate = tmp_path / "key.pem", folder / "site.pem"
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=site -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *words.split(), "-keyout", key, "-out", certificate], check=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    url = raw({"/": PAGE}, tls)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
    assert "no secure connection" in world.run("fetch", url).stderr
    monkeypatch.setenv(store, str(certificate if store == "SSL_CERT_FILE" else folder))
    assert "Harbour fees" in world.run("fetch", url).stdout
