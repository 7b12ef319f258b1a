"""A real HTTP server on loopback whose replies a test decides."""

import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qs

from msgspec import Struct

_HTML = {"Content-Type": "text/html; charset=utf-8"}


class Seen(Struct, frozen=True):
    """A request as it arrived."""

    method: str
    target: str
    """The path and the query."""
    headers: dict[str, str]
    """Under lower-case names."""
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, list[str]]:
        return parse_qs(self.target.partition("?")[2], keep_blank_values=True)

    def parameter(self, name: str) -> str:
        return self.query.get(name, [""])[0]


class Answer(Struct, frozen=True):
    body: str | bytes | Iterable[bytes] = b""
    """Parts are sent as they come, and the connection is closed after them."""
    status: int = 200
    """0 closes the connection without a reply."""
    headers: Mapping[str, str] | Iterable[tuple[str, str]] | None = None
    """None says that the body is HTML."""
    delay_s: float = 0


Handler = Callable[[Seen], Answer | None]


class LoopbackServer:
    """Use it as `with`. Whatever nothing answers is a 404."""

    def __init__(self) -> None:
        self.requests: list[Seen] = []
        self.latency_s = 0.0
        self.connections_opened = 0
        self.max_connections: int | None = None
        """Once so many have been opened, new ones are closed unanswered. Those kept alive still work."""
        self._handlers: list[Handler] = []
        self._server = _Listener(self)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """From now on connections are refused."""
        self._server.stop()

    def handle(self, handler: Handler) -> Handler:
        """The latest handler is asked first, and passes a request on by returning None."""
        self._handlers.insert(0, handler)
        return handler

    def serve(self, path: str, answer: Answer | str | bytes) -> str:
        """Answer this path so, and give its URL."""
        fixed = answer if isinstance(answer, Answer) else Answer(answer)
        self.handle(lambda seen: fixed if path in (seen.path, seen.target) else None)
        return self.url + path

    def answers(self, answer: Answer, *, under: str = "/", times: int | None = None) -> None:
        """Answer all paths with this beginning so, for good or a number of times."""
        turns = iter(range(times if times is not None else 2**62))
        self.handle(
            lambda seen: answer if seen.path.startswith(under) and next(turns, None) is not None else None
        )

    def hangs(self, *, under: str = "/") -> None:
        self.answers(Answer(status=0, delay_s=3_600), under=under)

    def delay_s(self, seen: Seen) -> float:
        return self.latency_s

    def respond(self, seen: Seen) -> Answer:
        self.requests.append(seen)
        answers = (handler(seen) for handler in list(self._handlers))
        return next(filter(None, answers), Answer("<h1>Not Found</h1>", 404))


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, owner: LoopbackServer) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.owner = owner
        self.stopped = threading.Event()
        self.connections: set[socket.socket] = set()

    def server_bind(self) -> None:
        # The base class would look up its own name in DNS.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def verify_request(self, *_: object) -> bool:
        owner = self.owner
        owner.connections_opened += 1
        return owner.max_connections is None or owner.connections_opened <= owner.max_connections

    def stop(self) -> None:
        if not self.stopped.is_set():
            self.stopped.set()
            self.shutdown()
            self.server_close()
            for connection in list(self.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


class _Connection(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        target = self.requestline.split()[1]  # `path` has had its leading slashes merged
        seen = Seen(self.command, target, {name.lower(): value for name, value in self.headers.items()}, body)
        answer = self.server.owner.respond(seen)
        if self.server.stopped.wait(answer.delay_s + self.server.owner.delay_s(seen)) or not answer.status:
            self.close_connection = True
        else:
            self._send(answer)

    do_POST = do_HEAD = do_GET  # noqa: N815

    def _send(self, answer: Answer) -> None:
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        given = _HTML if answer.headers is None else answer.headers
        headers = list(given.items() if isinstance(given, Mapping) else given)
        if isinstance(body, bytes):
            headers = [pair for pair in headers if pair[0].lower() != "content-length"]
            headers.append(("Content-Length", str(len(body))))
        else:
            self.close_connection = True
        lines = [f"HTTP/1.1 {answer.status} -", *(f"{name}: {value}" for name, value in headers), "", ""]
        self.wfile.write("\r\n".join(lines).encode())
        for part in [] if self.command == "HEAD" else [body] if isinstance(body, bytes) else body:
            if self.server.stopped.is_set():
                break
            self.wfile.write(part)
