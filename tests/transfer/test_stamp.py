import hashlib
import shutil
import ssl

import pytest
from support.authority import Authority, strangers_check

from pastweb.errors import ConfigError, InvalidArgument
from pastweb.testing import Answer


@pytest.fixture
def authority(world):
    return Authority(world)


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)


def test_a_stranger_verifies_a_folder_by_its_own_instructions(world, ids, authority, tmp_path):
    ran = world.run("export", out := tmp_path / "out", "--stamp")
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "signed by Harbour Stamps; root Harbour Root" in ran.stdout
    assert hashlib.sha256(ssl.PEM_cert_to_DER_cert(authority.root.read_text())).hexdigest() in ran.stdout
    assert "Verification: OK" in strangers_check(out, authority.root).stdout
    (stamp,) = world.archive().verify(out).stamps
    assert stamp.file == "SHA256SUMS.tsr"


def test_only_a_hash_is_sent_and_only_when_asked(world, ids, authority, tmp_path):
    archive = world.archive()
    assert archive.export(tmp_path / "plain").stamping is None
    assert not authority.server.requests
    archive.export(out := tmp_path / "out.wacz", stamp=True)
    (request,) = authority.server.requests
    assert request.headers["content-type"] == "application/timestamp-query"
    assert hashlib.sha256(out.read_bytes()).digest() in request.body
    assert len(request.body) < 80


@pytest.mark.parametrize("name", ["out.wacz", "out.warc.gz", "out.jsonl", "out"])
def test_an_export_made_again_with_fresh_hashes_fails_the_stamp(world, ids, authority, tmp_path, name):
    archive = world.archive()
    archive.export(out := tmp_path / "a" / name, stamp=True)
    assert "timestamp: " in archive.verify(out).text()
    archive.export(forged := tmp_path / "b" / name, [ids["coded"]])
    (stamp,) = (tmp_path / "a").rglob("*.tsr")
    shutil.copy(stamp, tmp_path / "b" / stamp.relative_to(tmp_path / "a"))
    verified = archive.verify(forged)
    assert verified.exit_code == 1
    assert "it is the timestamp of other bytes" in verified.text()


def test_no_altered_byte_of_a_stamp_gives_another_time_or_signer(world, ids, authority, tmp_path):
    archive = world.archive()
    (true,) = archive.export(out := tmp_path / "out.jsonl", [ids["coded"]], stamp=True).stamping.stamps
    path = tmp_path / true.file
    reply = path.read_bytes()
    for place in range(0, len(reply), 7):
        flip(path, place)
        verified = archive.verify(out)
        assert verified.exit_code == 1 or verified.stamps == [true]  # some bytes are not signed
        path.write_bytes(reply)
    flip(path, -1)
    assert "DAMAGED" in archive.verify(out).text()


def test_every_authority_is_asked_and_one_is_enough(world, ids, tmp_path):
    down, *_ = (Authority(world, name) for name in ("Down", "First", "Second"))
    down.server.answers(Answer(status=503))
    exported = world.archive().export(out := tmp_path / "out", stamp=True)
    assert exported.exit_code == 0
    assert f"no timestamp from {down.server.url}: unavailable; HTTP 503" in exported.text()
    assert [(stamp.file, stamp.signer) for stamp in world.archive().verify(out).stamps] == [
        ("SHA256SUMS.tsr", "First Stamps"),
        ("SHA256SUMS.2.tsr", "Second Stamps"),
    ]


@pytest.mark.parametrize(
    ("alter", "reason"),
    [
        (lambda reply, query: b"<h1>Sign in to the network</h1>", "no timestamp that can be read"),
        (lambda reply, query: b"", "no timestamp that can be read"),
        (lambda reply, query: reply(query)[:-40], "no timestamp that can be read"),
        (lambda reply, query: reply(b"no query"), "a refusal"),
        (lambda reply, query: reply(query[:30] + bytes(8) + query[38:]), "other bytes"),
        (lambda reply, query: reply(query[:-7] + bytes(4) + query[-3:]), "another request"),
        (lambda reply, query: reply(query)[:-8] + bytes(8), "does not verify"),
    ],
)
def test_a_reply_that_does_not_verify_is_not_kept(world, ids, authority, tmp_path, alter, reason):
    authority.server.handle(lambda seen: Answer(alter(authority.reply, seen.body)))
    exported = world.archive().export(out := tmp_path / "out", stamp=True)
    assert exported.exit_code == 1
    assert "NOT STAMPED" in exported.text()
    assert reason in exported.text()
    assert not list(out.glob("*.tsr"))
    assert world.archive().verify(out).exit_code == 0


def test_a_root_inside_the_stamp_is_not_trusted(world, ids, authority, tmp_path):
    world.archive().export(out := tmp_path / "out", stamp=True)
    world.configure(stamp={"authorities": [authority.server.url]})
    verified = world.archive().verify(out)
    assert (verified.exit_code, verified.stamps, verified.flaws.count) == (1, [], 0)
    assert "NOT CONFIRMED" in verified.text()
    assert "[stamp] roots" in world.archive().export(tmp_path / "again", stamp=True).text()


def test_a_root_may_be_der_and_lie_beside_the_config_file(world, ids, authority, tmp_path):
    (world.folder / "root.crt").write_bytes(ssl.PEM_cert_to_DER_cert(authority.root.read_text()))
    world.configure(stamp={"authorities": [authority.server.url], "roots": ["root.crt"]})
    assert world.archive().export(tmp_path / "out", stamp=True).exit_code == 0


@pytest.mark.parametrize(
    "stamp", [{"authorities": []}, {"roots": ["absent.pem"]}, {"roots": ["config.toml"]}]
)
def test_a_wrong_setting_is_refused_before_anything_is_written(world, ids, tmp_path, stamp):
    world.configure(stamp=world.settings["stamp"] | stamp)
    with pytest.raises((ConfigError, InvalidArgument), match=r"\[stamp\]"):
        world.archive().export(tmp_path / "out", stamp=True)
    assert not (tmp_path / "out").exists()


def test_an_old_stamp_is_never_overwritten_or_left_to_fail_a_new_export(archive, ids, tmp_path):
    (tmp_path / "out.wacz.tsr").write_bytes(b"old")
    with pytest.raises(InvalidArgument, match=r"out\.wacz\.tsr exists"):
        archive.export(tmp_path / "out.wacz")
