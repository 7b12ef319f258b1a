"""`pastweb demo`: the real commands on a made-up site, with no network and no set-up."""

import argparse
import signal
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlencode

from pastweb.cli import people
from pastweb.cli.demo.site import NOTICE, REWORDED_NOTICE, SITE, TERMS, Scene, scene
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, styled
from pastweb.client import Archive
from pastweb.operations import calls, table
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
                _show_commands(archive, staged)
    return 0


def _serve(staged: Scene, options: argparse.Namespace) -> None:
    from pastweb.web.server import serve

    # One page that was kept and has since been reworded, to search for and to compare with live.
    with Archive(staged.config) as archive:
        archive.fetch(staged.live_site.serve("/notice", NOTICE))
    staged.live_site.serve("/notice", REWORDED_NOTICE)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the temporary folder is removed
    view = "/timeline?" + urlencode({"url": TERMS, "find": _PHRASE})
    serve(
        staged.config, LOOPBACK, options.port, opens_browser=not options.no_open, first_view=view, demo=TERMS
    )


def _show_commands(archive: Archive, staged: Scene) -> None:
    console = people.console()
    guide = Screen(console, "demo", {})
    kept = Path(mkdtemp(prefix="pastweb-demo-"))  # stays, so that what is in it can be opened

    def step(question: str, command: str, target: str, **arguments: object) -> None:
        guide.line()
        guide.line(dim(f"# {question}"))
        call = {table.load(command).arguments[0].wire_name: target, **arguments}
        guide.line(styled(f"$ {calls.command_line(command, call)}", style="bold blue"))
        guide.line()
        people.show(getattr(archive, command)(target, **arguments), command, arguments, console)

    guide.say("A made-up ferry company, and two stand-in archives on this machine. Nothing leaves it.")
    step("What changed in the terms, menus and banners aside?", "history", TERMS)
    step(
        "When did they mention advertisers? With a report to hand over.",
        "history",
        TERMS,
        find=_PHRASE,
        report=str(kept / "report"),
    )
    step("What has the site lost?", "diff", f"{SITE}/*", before="2021-06", after="2023-06")
    step("How did the page look?", "view", TERMS, timestamp="2021-04", out=str(kept / "terms.html"))
    archive.fetch(notice := staged.live_site.serve("/notice", NOTICE))
    staged.live_site.serve("/notice", Answer("<h1>Gone</h1>", 410))
    step("A notice was read with pastweb, and has since been taken down.", "fetch", notice)
    step("All that you read is kept, so a search still finds it.", "search", "crack ramp")
    guide.line()
    guide.say(f"The report and the page stay in {kept}. Next, try `pastweb demo --serve`.")
