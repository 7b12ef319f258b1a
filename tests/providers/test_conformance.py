import re
import sys
import tomllib
from pathlib import Path

import pytest
from providers import services
from providers.services import SAMPLES
from support.world import BUILT_IN, UNPACED

from pastweb.providers.cdx import CdxProvider, CdxSettings
from pastweb.providers.commoncrawl import CommonCrawlSettings
from pastweb.providers.memento import MementoSettings
from pastweb.testing import StandInArchive
from pastweb.testing.conformance import check_provider

DOCS = Path(__file__).resolve().parents[2] / "docs"


def common_crawl(server):
    service = services.CommonCrawl(server)
    for sample in SAMPLES:
        service.holds(sample)
    return service


def wayback(server):
    for sample in SAMPLES:
        server.holds(sample.url, sample.time, services.page_of(sample))


def pywb_at(index, replay, **options):
    return lambda server: services.serve_pywb(server, index, replay, **options)


SERVICES = {
    "wayback": wayback,
    "arquivo": pywb_at("/wayback/cdx", "/noFrame/replay/"),
    "webarchiv": pywb_at("/web/cdx", "/web/"),
    "archive-today": services.serve_archive_today,
    "commoncrawl": common_crawl,
    "memento": services.serve_memgator,
    "archive-it": pywb_at("/7993/timemap/cdx", "/7993/", columns=True),
    "permacc": services.serve_perma,
    "conifer": services.serve_conifer,
    "webcite": services.serve_webcite,
    "vefsafn": pywb_at("/cdx", "/"),
    "oszk": pywb_at("/pywb/cdx", "/pywb/"),
    "nlnz": pywb_at("/webarchive/cdx", "/webarchive/"),
    "ukgwa": pywb_at("/ukgwa/cdx", "/ukgwa/"),
}
COLLECTIONS = {"archive-it": "7993", "conifer": "port/notices"}


def row(name, server):
    return name, {"url": server.url} | UNPACED


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_conforms(world, name):
    server = world.server(StandInArchive) if name == "wayback" else world.server()
    made = SERVICES[name](server)
    samples = made if name == "webcite" else SAMPLES
    check_provider(row(name, server), server, samples, collection=COLLECTIONS.get(name, ""))


def test_common_crawl_conforms_without_its_index_server(world):
    server = world.server()
    common_crawl(server).loses_its_index()
    check_provider(row("commoncrawl", server), server, SAMPLES)


def test_perma_conforms_with_a_key(world, monkeypatch):
    monkeypatch.setenv("PERMACC_API_KEY", "k3y")
    services.serve_perma_account(server := world.server(), "k3y")
    check_provider(row("permacc", server), server, SAMPLES)


def test_the_suite_catches_a_provider_that_hides_its_failures(world):
    class Careless(CdxProvider):
        async def captures(self, query, visit):
            try:
                async for capture in super().captures(query, visit):
                    yield capture
            except Exception:
                return

    wayback(server := world.server(StandInArchive))
    with pytest.raises(AssertionError, match="never lists a failure as empty: HTTP 500 passed for an answer"):
        check_provider(Careless("careless", CdxSettings(**server.row)), server, SAMPLES)


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_plug_in_of_the_docs_works_by_object_and_by_entry_point(world, monkeypatch):
    module, test, use = examples("custom-providers.md", "python")
    project, config = map(tomllib.loads, examples("custom-providers.md", "toml"))
    ((group, points),) = project["project"]["entry-points"].items()
    (info := world.folder / "plug-in/town_archive-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: town-archive\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n" + "".join(map("%s = %s\n".__mod__, points.items())))
    (info.parent / "town_archive.py").write_text(module, encoding="utf-8")
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    world.stack.callback(sys.modules.pop, "town_archive", None)

    exec(test, tests := {})
    tests["test_conforms"]()

    tests["serve"](server := world.server())
    exec(use.replace("https://archive.town.example", server.url), by_object := {})
    assert len(by_object["listing"].captures) == 2

    world.provider("town", **config["providers"]["town"] | {"url": server.url})
    result = world.run("content", "http://harbour.example/fees", "--timestamp", "2019")
    assert "[provider=town]" in result.stdout
    assert "four pounds" in result.stdout


def test_the_rows_and_settings_in_the_docs_are_real_and_complete(world):
    rows = {}
    for example in examples("providers.md", "toml"):
        rows |= tomllib.loads(example).get("providers", {})
    world.configure(providers=world.settings["providers"] | rows)
    assert set(rows) <= {state.name for state in world.archive().providers().providers}
    text = (DOCS / "providers.md").read_text(encoding="utf-8")
    kinds = (CdxSettings, MementoSettings, CommonCrawlSettings)
    names = [*BUILT_IN, *(name for kind in kinds for name in kind.__struct_fields__)]
    assert [name for name in names if f"`{name}`" not in text] == []
