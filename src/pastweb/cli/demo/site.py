"""A made-up ferry company's site, and two stand-in archives that have been watching it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from pastweb.config import Config, FetchSettings
from pastweb.testing import LoopbackServer, StandInArchive

SITE = "https://ferries.example"
TERMS = f"{SITE}/terms"
NOTICE = (
    "<title>Service notice</title><h1>Service notice</h1>"
    "<p>The 07:15 crossing is withdrawn while a crack in the bow ramp is repaired.</p>"
)
REWORDED_NOTICE = NOTICE.replace("while a crack in the bow ramp is repaired", "for routine maintenance")


class Scene(Struct, frozen=True):
    config: Config
    live_site: LoopbackServer


def _terms(day: date) -> str:
    fare = "4.50" if day < date(2020, 1, 1) else "5.20" if day < date(2023, 4, 1) else "6.80"
    refund = "in full" if day < date(2022, 6, 15) else "as credit for a later crossing"
    clauses = {
        "Fares": f"A single crossing costs £{fare}. Children under five and bicycles travel free of charge.",
        "Refunds": f"If we cancel a crossing, your ticket is refunded {refund}.",
        "Weather": "The master may delay or cancel any crossing when wind or tide makes it unsafe.",
        "Luggage": "You may bring what you can carry. Dogs must be kept on a lead and off the seats.",
    }
    if date(2021, 3, 9) <= day < date(2023, 10, 2):
        clauses["Your data"] = "We may share your travel history with selected advertising partners."
    sections = "".join(f"<h2>{name}</h2><p>{text}</p>" for name, text in clauses.items())
    # As on most real sites, the bytes differ on every visit though the words do not.
    head = f"<title>Terms of carriage</title><script>visit = '{day}'</script>"
    return f"{head}<h1>Terms of carriage</h1>{sections}"


def _fill(national: StandInArchive, city: StandInArchive) -> None:
    for number in range(160):
        day = date(2018, 2, 3) + timedelta(days=15 * number)
        at = f"{day}T{number * 7 % 24:02}:{number * 13 % 60:02}:00Z"
        if number in (58, 59):
            national.holds(TERMS, at, "<h1>Service Unavailable</h1>", status=503)
        else:
            (city if number % 5 == 4 else national).holds(TERMS, at, _terms(day))
    for year in range(2018, 2025):
        home = f"<title>Harbour Ferries</title><h1>Harbour Ferries</h1><p>Sailings for {year}.</p>"
        national.holds(f"{SITE}/", f"{year}-05-01", home)
        is_there = year < 2022
        report = (
            "<title>Safety report</title><h1>Safety report</h1><p>Two bow ramps failed inspection.</p>"
            if is_there
            else "<h1>Not Found</h1>"
        )
        national.holds(f"{SITE}/safety-report", f"{year}-09-12", report, status=200 if is_there else 404)


@contextmanager
def scene() -> Iterator[Scene]:
    """Everything is on loopback and in a temporary folder. The user's config and folders are not used."""
    os.environ["no_proxy"] = "127.0.0.1"
    with (
        TemporaryDirectory(prefix="pastweb-demo-", ignore_cleanup_errors=True) as folder,
        StandInArchive() as national,
        StandInArchive() as city,
        LoopbackServer() as live_site,
    ):
        _fill(national, city)
        config = Config(
            archive_dir=Path(folder, "archive"),
            cache_dir=Path(folder, "cache"),
            all=("national", "city", "local"),
            providers={
                "national": national.row | {"title": "A stand-in national archive"},
                "city": city.row | {"title": "A stand-in city library"},
            },
            fetch=FetchSettings(allow=(live_site.host,)),
        )
        yield Scene(config, live_site)
