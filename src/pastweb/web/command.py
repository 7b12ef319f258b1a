"""The options of `pastweb serve`."""

import argparse

from pastweb.config import load_config

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "PASTWEB_TOKEN"
_DEFAULT_PORT = 7278


def set_up(parser: argparse.ArgumentParser) -> None:
    meaning = (
        f"Address to listen on (default: {LOOPBACK}); any but loopback needs a token in {TOKEN_VARIABLE}"
    )
    parser.add_argument("--host", default=LOOPBACK, help=meaning)
    add_server_options(parser)
    parser.set_defaults(run=_run)


def add_server_options(parser: argparse.ArgumentParser) -> None:
    meaning = f"Port to listen on; 0 takes a free one (default: {_DEFAULT_PORT})"
    parser.add_argument("--port", type=_port, default=_DEFAULT_PORT, help=meaning)
    parser.add_argument("--no-open", action="store_true", help="Only print the address; open no browser")


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65_535):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to 65535; got {text[:80]!r}")
    return int(text)


def _run(options: argparse.Namespace) -> int:
    from pastweb.web.server import serve

    serve(load_config(), options.host, options.port, opens_browser=not options.no_open)
    return 0
