import json
import socket

import pytest

from pastweb.cli import main

TOKEN = "a-long-enough-test-token"
LISTING = {"target": "harbour.example"}
MCP = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
LIST_TOOLS = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})


def statuses(server, headers):
    return {
        server.ask("/api/snapshots", headers=headers, **LISTING).status,
        server.ask("/api/lanes", "POST", headers=headers, **LISTING).status,
        server.ask("/mcp", "POST", MCP | headers, LIST_TOOLS).status,
    }


def test_requests_from_other_sites_start_nothing(wayback, serve):
    server = serve()
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example", "Origin": "http://localhost.rebound.example"},
        {"Host": "127.0.0.1.rebound.example:80", "Sec-Fetch-Site": "same-origin"},
        {"Host": ""},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "none", "Sec-Purpose": "prefetch"},
    ):
        assert statuses(server, headers) == {403}, headers
    assert server.ask("/", headers={"Host": "rebound.example"}).status == 403
    assert not wayback.requests


def test_programs_and_the_app_itself_are_served(serve):
    server = serve()
    for headers in (
        {},
        {"Origin": server.url, "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "none"},
        {"Host": "LocalHost:8000", "Origin": "http://localhost:8000"},
        {"Host": "[::1]:8000"},
    ):
        assert statuses(server, headers) == {200}, headers


def test_every_reply_has_the_strict_policy(serve):
    server = serve()
    for path in ("/", "/static/main.js", "/api/list", "/api/nothing", "/nothing"):
        headers = server.ask(path).headers
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(
            headers["Content-Security-Policy"].split("; ")
        )
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert "Access-Control-Allow-Origin" not in headers


def test_only_the_static_folder_is_served(serve):
    server = serve()
    for path in ("/static/../guard.py", "/static/%2e%2e/guard.py", "/static/../api/list"):
        assert server.ask(path, headers={"Sec-Fetch-Site": "cross-site"}).status == 404


def test_with_a_token_only_its_bearer_is_served_under_any_name(serve):
    server, bearer = serve(TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    for offered in ("", "Bearer wrong", "Bearer é", TOKEN):
        assert statuses(server, {"Authorization": offered}) == {401}
    assert statuses(server, bearer | {"Host": "newsroom.example", "Origin": "https://newsroom.example"}) == {
        200
    }
    assert statuses(server, bearer | {"Origin": "https://other.example"}) == {403}


@pytest.mark.parametrize(
    ("host", "token"),
    [("0.0.0.0", ""), ("::", ""), ("", ""), ("newsroom.example", " "), ("0.0.0.0", "short")],
)
def test_no_other_address_is_bound_without_a_good_token(monkeypatch, capsys, host, token):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    monkeypatch.setenv("PASTWEB_TOKEN", token)
    assert main(["serve", "--host", host]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "PASTWEB_TOKEN" in line
