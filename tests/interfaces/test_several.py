"""Several targets in one call."""

import asyncio
import json

import pytest

from pastweb import InvalidArgument, Unanswered

URLS = [f"https://news.example/{number}" for number in range(10)]
MISSING = "https://news.example/missing"


@pytest.fixture
def articles(wayback):
    for url in URLS:
        for year in ("2019", "2021"):
            wayback.holds(
                url, year, f"<p>Article {url} of {year}.</p>" + "<p>The council met again.</p>" * 300
            )
    return wayback


def tool_text(world, tool, arguments):
    async def ask():
        async with world.mcp() as client:
            return (await client.call_tool(tool, arguments)).content[0].text

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("name", "options"), [("content", {}), ("history", {}), ("snapshots", {}), ("diff", {"before": 2019})]
)
def test_each_target_has_its_own_answer_and_one_failure_spoils_no_other(articles, archive, name, options):
    found = getattr(archive, name)([URLS[1], "ftp://user:secret@a.example/", URLS[0]], **options)
    assert [one.target for one in found.results[::2]] == [URLS[1], URLS[0]]
    assert [isinstance(one, Unanswered) for one in found.results] == [False, True, False]
    assert "secret" not in found.text() + json.dumps(found.data())
    assert {record["target"] for record in found.records()} == set(found.targets)


@pytest.mark.parametrize("spelled", [list, json.dumps])
def test_ten_articles_cost_an_agent_one_call_of_the_usual_size(world, articles, spelled):
    text = tool_text(world, "archives_content", {"target": spelled([*URLS, MISSING]), "timestamp": 2020})
    assert text.startswith("11 target(s); 1 with no answer")
    assert all(f"Article {url} of 2019" in text for url in URLS)
    assert len(text) < 21_000


def test_an_agent_is_held_to_twenty(world, articles):
    targets = [f"{MISSING}{number}" for number in range(21)]
    assert "at most 20" in tool_text(world, "archives_content", {"target": targets})
    assert not articles.requests


def test_a_wrong_call_is_refused_once(articles, archive):
    for wrong in ({"timestamp": "soon"}, {"offset": 5}):
        with pytest.raises(InvalidArgument):
            archive.content(URLS, **wrong)


def test_live_pages_are_fetched_and_kept(site, archive):
    for name in "ab":
        site.serve(f"/{name}", f"<p>Page {name}.</p>")
    found = archive.fetch([f"{site.url}/a", f"{site.url}/b"])
    assert ["Page a." in one.text() for one in found.results] == [True, False]
    assert len(archive.list().records()) == 2


def test_the_command_takes_arguments_and_a_file(world, articles):
    (listed := world.folder / "list.csv").write_text(f"name,url\nOne,{URLS[1]}\nTwo,{MISSING}\n")
    done = world.run("content", URLS[0], "--file", listed, "--json")
    results = json.loads(done.stdout)["results"]
    assert [one["target"] for one in results] == [URLS[0], URLS[1], MISSING]
    assert (done.returncode, results[2]["kind"]) == (1, "NothingToRead")


def test_the_words_of_an_unquoted_phrase_are_no_targets(world, articles):
    done = world.run("content", URLS[0], "--find", "met", "again.")
    assert (done.returncode, articles.requests) == (2, [])
    assert "in quotes" in done.stderr


def test_one_sites_live_pages_go_one_at_a_time_and_an_agent_is_answered_by_its_timeout(world, site):
    site.latency_s = 0.5
    urls = [site.serve(f"/{number}", "<p>A page.</p>") for number in range(20)]
    text = tool_text(world, "web_fetch", {"url": urls, "timeout": 2})
    assert "A page." in text
    assert "its turn did not come" in text


def test_outlines_do_not_swell_an_answer_for_many_pages(wayback, archive):
    body = "".join(
        f"<h2>The rules for berth number {n}</h2><p>{'Moor with care. ' * 20}</p>" for n in range(40)
    )
    pages = [f"https://harbour.example/{number}" for number in range(20)]
    for url in pages:
        wayback.holds(url, "2020", body)
    assert len(archive.content(pages).text()) < 24_000
    assert all(one.excerpt.outline for one in archive.content(pages[:2]).results)


@pytest.mark.parametrize("form", [[], ["--csv"], ["--limit", "0"]])
def test_a_wrong_option_for_several_listings_is_a_wrong_call_in_every_form(world, wayback, form):
    assert world.run("snapshots", "example.org/a", "example.org/b", "--from", "soon", *form).returncode == 2
