"""`pastweb demo`: a tour through the real code, with no network and no set-up."""

import argparse
import shlex
import signal
from urllib.parse import urlencode

from pastweb.cli import terminal
from pastweb.cli.demo.site import NOTICE, REWORDED_NOTICE, TERMS, Scene, scene
from pastweb.client import Archive
from pastweb.testing import Answer
from pastweb.web.command import LOOPBACK, add_server_options

_PHRASE = "advertising partners"


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--serve", action="store_true", help="Open the Timeline on the demo's data instead")
    add_server_options(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    with scene() as staged:
        if options.serve:
            _serve(staged, options)
        else:
            with Archive(staged.config) as archive:
                _tour(archive, staged)
    return 0


def _serve(staged: Scene, options: argparse.Namespace) -> None:
    from pastweb.web.server import serve

    # One page that was kept and has since been reworded, to search for and to compare with live.
    with Archive(staged.config) as archive:
        archive.fetch(staged.live_site.serve("/notice", NOTICE))
    staged.live_site.serve("/notice", REWORDED_NOTICE)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the temporary folder is removed
    view = "/timeline?" + urlencode({"url": TERMS, "find": _PHRASE})
    serve(staged.config, LOOPBACK, options.port, opens_browser=not options.no_open, first_view=view)


def _tour(archive: Archive, staged: Scene) -> None:
    def step(heading: str, command: str, subject: str, **arguments: object) -> None:
        flags = [
            f"--{name}" + ("" if value is True else f" {shlex.quote(str(value))}")
            for name, value in arguments.items()
        ]
        terminal.show(f"\n# {heading}\n$ {' '.join(['pastweb', command, shlex.quote(subject), *flags])}")
        terminal.show(getattr(archive, command)(subject, **arguments).text())

    terminal.show("A made-up ferry company, and two stand-in archives on this machine. Nothing leaves it.")
    step("When did the terms mention advertisers?", "history", TERMS, find=_PHRASE)
    step("What do the archives hold?", "snapshots", TERMS, limit=3)
    step("What did the page say in 2021?", "content", TERMS, timestamp="2021")
    step("What has changed since 2019?", "diff", TERMS, before="2019", words=True)
    notice = staged.live_site.serve("/notice", NOTICE)
    step("Read a live page; it is kept.", "fetch", notice)
    staged.live_site.serve("/notice", Answer("<h1>Gone</h1>", 410))
    step("The page is taken down.", "fetch", notice)
    step("A search still finds it.", "search", "crack ramp")
