"""`--fix` and `--patch` change the dead URLs and no other byte."""

import json
import os
import subprocess

import pytest

from pastweb.errors import InvalidArgument

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes, links and names")

FILES = [
    ("a.md", "# Café\r\n[DEAD](URL) `DEAD`\r\n\r\n    DEAD\r\n\r\nURL.", "utf-8-sig"),
    ("a.md", "東京 😀 <URL>\n" + "filler\n" * 9 + "URL\nURL URL\nx\nURL\n" + "filler\n" * 9, "utf-8"),
    ("a.txt", "\ufeffCafé 😀 上 URL\r\nend\r\n", "utf-16-le"),
    ("a.txt", "\ufeffCafé\nURL", "utf-16-be"),
    ("a.txt", "old Mac\rURL\rend", "ascii"),
    ("a.txt", "stray \udc81\udcff bytes URL \udc90", "utf-8"),
    ("a b.csv", 'Société;Lien\r\n"Crème; thé";URL\r\n', "cp1252"),
    ("é.html", '<meta charset=shift_jis><p>会社概要表\n<a href="URL">DEAD</a>\n', "cp932"),
    ("a.rst", "Тарифы порта: `здесь <URL>`_, например::\n\n  DEAD\n", "cp1251"),
]


@pytest.fixture
def dead(site):
    return f"{site.url}/gone"


@pytest.fixture
def snapshot(wayback, dead):
    return wayback.holds(dead, "2019")


def git_apply(patch):
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, check=True)


@pytest.mark.parametrize("way", ["fix", "patch"])
@pytest.mark.parametrize(("name", "template", "encoding"), FILES)
def test_only_the_dead_urls_change(world, write, dead, snapshot, way, name, template, encoding):
    def saved(url):
        return template.replace("URL", url).replace("DEAD", dead).encode(encoding, "surrogateescape")

    path, archive = write(saved(dead), name), world.archive()
    report = archive.links(name, provider="wayback", **{way: True})
    if way == "patch":
        assert path.read_bytes() == saved(dead)
        git_apply(report.patch)
    assert path.read_bytes() == saved(snapshot)
    assert report.exit_code == (way == "patch")
    assert [link.state for link in archive.links(name, provider="wayback", fix=True).links] == ["archived"]
    assert list(path.parent.iterdir()) == [path]


def test_the_new_url_is_escaped_for_its_place_and_keeps_the_fragment(world, site, wayback, write):
    snapshot = wayback.holds(f"{site.url}/v?a=1&b=2", "2019")
    path = write(f"<a href='{site.url}/v?a=1&amp;b=2#top'>", "a.html")
    world.archive().links(path, provider="wayback", fix=True)
    assert path.read_text() == f"<a href='{snapshot.replace('&', '&amp;')}#top'>"


def test_a_patch_joins_a_url_that_was_wrapped(world, write, dead, snapshot):
    text = "`a <URL>`_\n" + "\nfiller\n" * 6 + "`b <URL>`_\n"
    path = write(text.replace("URL", f"{dead[:-2]}\n{dead[-2:]}"), "a.rst")
    git_apply(world.archive().links(path, provider="wayback", patch=True).patch)
    assert path.read_text() == text.replace("URL", snapshot)


def test_a_table_aligned_by_column_is_left_for_the_author(world, write, dead, snapshot):
    border = f"+{'-' * len(dead)}+"
    table = f"{border}\n|{dead}|\n{border}\n\n=== ===\na   {dead}\n=== ===\n\n"
    path = write(table + dead, "a.rst")
    report = world.archive().links("a.rst", provider="wayback", fix=True)
    assert path.read_text() == table + snapshot
    assert "a.rst:2 must be changed by hand" in report.text()
    assert report.exit_code == 1


@posix_only
def test_mode_and_symbolic_link_survive(world, write, dead, snapshot):
    path = write(dead)
    path.chmod(0o751)
    (alias := path.with_name("alias.txt")).symlink_to(path.name)
    report = world.archive().links([alias, path], provider="wayback", fix=True)
    assert (alias.is_symlink(), path.stat().st_mode & 0o777, path.read_text()) == (True, 0o751, snapshot)
    assert report.notes == []


def test_a_file_that_changed_meanwhile_or_is_read_only_is_left_alone(world, site, write, dead, snapshot):
    edited, locked, other = (write(dead, name) for name in ("edited.txt", "locked.txt", "other.txt"))
    locked.chmod(0o444)
    site.handle(lambda seen: edited.write_text(f"{dead} and more") and None)
    report = world.archive().links([edited, locked, other], provider="wayback", fix=True)
    assert [path.read_text() for path in (edited, locked, other)] == [f"{dead} and more", dead, snapshot]
    assert "edited.txt was left as it is: it changed while" in report.text()
    assert "locked.txt was left as it is: it is read-only" in report.text()
    assert report.exit_code == 1


@posix_only
def test_the_command_prints_the_patch_alone_and_git_takes_it_in_a_subfolder(world, write, dead, snapshot):
    paths = [write(f"{dead}\n", name) for name in ("a.txt", 'odd "\tname.txt')]
    subprocess.run(["git", "init", "--quiet", ".."], check=True)
    done = world.run("links", *paths, "--patch", "--provider", "wayback", encoding=None)
    assert done.stdout.startswith(b"--- a/a.txt\n+++ b/a.txt\n@@ ")
    assert b"1 dead" in done.stderr
    git_apply(done.stdout)
    assert [path.read_text() for path in paths] == [f"{snapshot}\n"] * 2


def test_the_command_exits_1_while_dead_links_remain(world, write, dead, snapshot):
    words = ["links", write(dead), "--provider", "wayback"]
    before = world.run(*words, "--json")
    assert (before.returncode, json.loads(before.stdout)["links"][0]["replacement"]) == (1, snapshot)
    fixed = world.run(*words, "--fix")
    assert fixed.returncode == 0
    assert f"replaced by: 2019-01-01T00:00:00Z {snapshot}" in fixed.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"files": []}, "files: is required"),
        ({"files": "missing.md"}, "'missing.md' cannot be read: No such file"),
        ({"files": "."}, "is not a file"),
        ({"files": "a.docx"}, "is not text"),
        ({"files": "big.txt"}, "past the limit of 1,000 bytes"),
        ({"files": "../config.toml", "patch": True}, "outside this folder"),
        ({"files": "notes.txt", "patch": True, "fix": True}, "cannot be combined"),
        ({"files": "notes.txt", "at": "some time"}, "at: expected a time"),
    ],
)
def test_a_wrong_call_is_refused_in_one_line(world, write, arguments, message):
    world.configure(max_bytes=1_000)
    write("")
    write("a" * 1_001, "big.txt")
    write(b"PK\3\4\0\0", "a.docx")
    with pytest.raises(InvalidArgument, match=message):
        world.archive().links(**arguments)
