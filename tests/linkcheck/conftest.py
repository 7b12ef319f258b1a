import socket

import pytest


@pytest.fixture
def names(monkeypatch):
    """A resolver in which a name gives its address or error number, and any other does not exist."""
    known = {"127.0.0.1": "127.0.0.1"}
    real = socket.getaddrinfo

    def look_up(host, *args, **kwargs):
        found = known.get(host, socket.EAI_NONAME)
        if isinstance(found, int):
            raise socket.gaierror(found, "stubbed")
        return real(found, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return known


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Makes a file in the working directory."""
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)

    def write(content, name="notes.txt"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write
