"""Who runs these sites?"""

import json

import pytest

from pastweb import InvalidArgument

SITES = ["herald.example", "bugle.example", "parked.example", "plain.example", "unseen.example"]


def home(*ids):
    return (
        f"<script>track({list(ids)})</script><h1>News</h1><p>The council met on Monday, and will again.</p>"
    )


@pytest.fixture
def sites(wayback):
    for year in range(2015, 2023):
        at = f"{year}-03-01"
        wayback.holds("https://herald.example/", at, home("GTM-AB12CD", *["UA-5550001-1"] * (year < 2020)))
        wayback.holds("https://bugle.example/", at, home(*["UA-5550001-2"] * (year >= 2018)))
        wayback.holds("https://plain.example/", at, home())
        for_sale = "<script>track('GTM-AB12CD')</script><p>This domain is for sale.</p>"
        wayback.holds("https://parked.example/", at, for_sale)


def test_shared_ids_come_first_with_their_dates_and_a_parked_page_shares_none(sites, archive):
    found = archive.history(SITES, ids=True)
    assert [(use.id, use.sites, use.first.time.year, use.last.time.year) for use in found.ids] == [
        ("UA-5550001-1", 2, 2015, 2019),
        ("UA-5550001-2", 2, 2018, 2022),
        ("GTM-AB12CD", 1, 2015, 2022),
    ]
    assert len(found.records()) == 3


def test_the_command_prints_one_table_and_says_what_it_does_not_show(world, sites):
    (listed := world.folder / "sites.txt").write_text("\n".join(SITES))
    text = world.run("history", "--file", listed, "--ids").stdout
    assert "a shared id is a lead and no proof" in text
    assert "no id in the captures that were read: plain.example\n" in text
    assert "unknown (no captures were found): unseen.example\n" in text
    assert len(json.loads(world.run("history", "--file", listed, "--ids", "--json").stdout)["ids"]) == 3


def test_one_site_has_the_same_table(world, sites, archive):
    assert (
        "GTM-AB12CD    1      herald.example  2015-03-01  2022-03-01"
        in archive.history(SITES[0], ids=True).text()
    )
    with pytest.raises(InvalidArgument):
        archive.history(SITES[0], ids=True, find="council")
    with pytest.raises(InvalidArgument):
        archive.history(SITES[0], ids=True, report=world.folder / "report")
