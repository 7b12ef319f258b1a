"""`pastweb demo`: a tour through the real code, with no network and no set-up."""

import argparse
import shlex

from pastweb.client import Archive
from pastweb.surfaces.cli import terminal
from pastweb.surfaces.demo.site import NOTICE, TERMS, Scene, scene
from pastweb.testing import Answer


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    with scene() as staged, Archive(staged.config) as archive:
        _tour(archive, staged)
    return 0


def _tour(archive: Archive, staged: Scene) -> None:
    def step(heading: str, command: str, subject: str, **arguments: object) -> None:
        flags = [
            f"--{name}" + ("" if value is True else f" {shlex.quote(str(value))}")
            for name, value in arguments.items()
        ]
        terminal.show(f"\n# {heading}\n$ {' '.join(['pastweb', command, shlex.quote(subject), *flags])}")
        terminal.show(getattr(archive, command)(subject, **arguments).text())

    terminal.show("A made-up ferry company, and two stand-in archives on this machine. Nothing leaves it.")
    step("When did the terms mention advertisers?", "history", TERMS, find="advertising partners")
    step("What do the archives hold?", "snapshots", TERMS, limit=3)
    step("What did the page say in 2021?", "content", TERMS, timestamp="2021")
    step("What has changed since 2019?", "diff", TERMS, before="2019", words=True)
    notice = staged.live_site.serve("/notice", NOTICE)
    step("Read a live page; it is kept.", "fetch", notice)
    staged.live_site.serve("/notice", Answer("<h1>Gone</h1>", 410))
    step("The page is taken down.", "fetch", notice)
    step("A search still finds it.", "search", "crack ramp")
