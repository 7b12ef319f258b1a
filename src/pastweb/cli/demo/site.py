"""A made-up ferry company's site, and two stand-in archives that have been watching it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from importlib.resources import files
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
_OFFERS = (
    "Winter saver: a third off",
    "Easter sailings are on sale",
    "Summer: two for one",
    "Book for Christmas",
)
_OTHER_PAGES = {
    "": ("Across the bay in twenty minutes", "We sail every half hour, from six until midnight."),
    "timetable": ("Timetable", "Boats leave the Town Quay on the hour and at half past."),
    "fares": ("Fares", "Buy a ticket on board, or a book of ten at the quay."),
    "routes/north-pier": ("North Pier", "For the lighthouse, the dunes and the coast path."),
    "routes/seal-island": ("Seal Island", "Boats call from April to October, when the tide allows."),
    "safety/inspections": ("Inspections", "Two bow ramps failed their yearly inspection."),
    "safety/incidents": ("Incidents", "A boat lost steering off the North Pier, and was towed in."),
    "safety/lifeboats": ("Lifeboats", "Each boat carries rafts for three hundred people."),
}


class Scene(Struct, frozen=True):
    config: Config
    live_site: LoopbackServer


def _page(title: str, body: str, day: date) -> str:
    """As on most real sites, the menu, banner and footer change far more often than the words."""
    menu = [
        "Timetable",
        "Fares",
        "Routes",
        *["Gift cards"] * (day.year > 2019),
        *["Get the app"] * (day.year > 2021),
    ]
    links = "".join(f'<a href="/{name.lower().replace(" ", "-")}">{name}</a> ' for name in menu)
    cookies = '<div class="cookie-notice">We use cookies to count visits. <button>Accept</button></div>'
    return f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>{title} | Harbour Ferries</title>
<link rel="stylesheet" href="/style.css"><script>visit = "{day}"</script>
<header><a class="name" href="/">Harbour Ferries</a><nav>{links}</nav></header>
<aside class="banner">{_OFFERS[(day.month - 1) // 3]}</aside>
<img src="/ferry.svg" alt="">
<main><h1>{title}</h1>{body}</main>{cookies * (day.year > 2018)}
<footer>© {day.year} Harbour Ferries, a made-up company. <a href="/terms">Terms</a></footer>"""


def _terms(day: date) -> str:
    fare = "4.50" if day < date(2020, 1, 1) else "6.80"
    refund = "in full" if day < date(2022, 6, 15) else "as credit for a later crossing"
    clauses = {
        "Fares": f"A single crossing costs £{fare}. Children under five and bicycles travel free.",
        "Refunds": f"If we cancel a crossing, your ticket is refunded {refund}.",
        "Weather": "The master may delay or cancel any crossing when wind or tide makes it unsafe.",
        "Luggage": "You may bring what you can carry. Dogs must be kept on a lead and off the seats.",
        "Your data": "We keep a record of your bookings for two years.",
    }
    if date(2021, 3, 9) <= day < date(2023, 10, 2):
        clauses["Your data"] += "</p><p>We may share your travel history with selected advertising partners."
    return _page(
        "Terms of carriage", "".join(f"<h2>{name}</h2><p>{text}</p>" for name, text in clauses.items()), day
    )


def _fill(national: StandInArchive, city: StandInArchive) -> None:
    for number in range(80):
        day = date(2018, 2, 3) + timedelta(days=30 * number)
        at = f"{day}T{number * 7 % 24:02}:{number * 13 % 60:02}:00Z"
        (city if number % 5 == 4 else national).holds(TERMS, at, _terms(day))
    for year in range(2018, 2025):
        day = date(year, 4, 18)
        for name, type in (("style.css", "text/css"), ("ferry.svg", "image/svg+xml")):
            national.holds(f"{SITE}/{name}", str(day), (files(__package__) / name).read_bytes(), type=type)
        for path, (title, words) in _OTHER_PAGES.items():
            is_gone = path.startswith("safety/") and year >= 2022
            body = "<h1>Not Found</h1>" if is_gone else _page(title, f"<p>{words}</p>", day)
            national.holds(f"{SITE}/{path}", str(day), body, status=404 if is_gone else 200)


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
