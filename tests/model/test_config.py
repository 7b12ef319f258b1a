import re

import pytest

from pastweb import Archive, load_config
from pastweb.errors import ConfigError


@pytest.fixture
def config_file(world):
    return world.folder / "config.toml"


def test_the_environment_beats_the_file_and_the_file_the_defaults(world, config_file, monkeypatch):
    config_file.write_text('archive_dir = "elsewhere"\ncache_dir = "beside"\nkeep = false')
    monkeypatch.delenv("PASTWEB_CACHE_DIR")
    config = load_config()
    assert (config.archive_dir, config.cache_dir) == (world.archive_dir, world.folder / "beside")
    assert (config.keep, config.max_bytes) == (False, 25_000_000)


def test_the_working_directory_is_never_read(world, config_file, monkeypatch):
    config_file.write_text("keep = false")
    monkeypatch.chdir(world.folder)
    monkeypatch.delenv("PASTWEB_CONFIG")
    monkeypatch.setattr("platformdirs.user_config_path", lambda *_: world.folder / "no-such-folder")
    assert load_config().keep


def test_a_file_saved_by_windows_reads_like_a_clean_one(config_file):
    config_file.write_bytes(b'\xef\xbb\xbfkeep = false\r\nall = ["local"]\r\n')
    assert load_config().all == ("local",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"kepe = true", "unknown setting `kepe`"),
        (b"keep = 'yes'", "`keep`"),
        (b"keep = ", "not valid TOML"),
        (b"[stamp]\nroots = ['~no-such-user/root.pem']", "no such home folder"),
        ("keep = true".encode("utf-16"), "not UTF-8"),
        (b"all = ['waybak']", "'waybak' is not a provider"),
        (b"[fetch]\nallow = ['http://wiki/']", "expected a host or host:port"),
        (b"[providers.wayback]\nindex_per_hour = 3", "[providers.wayback]: unknown setting `index_per_hour`"),
        (b"[providers.city]\nurl = 'http://a.example'", "[providers.city]: dialect: expected one of"),
        (b"[providers.city]\ndialect = 'cdx'", "missing setting"),
    ],
)
def test_a_wrong_setting_is_named(config_file, text, cause):
    config_file.write_bytes(text)
    with pytest.raises(ConfigError, match=re.escape(cause)), Archive() as archive:
        archive.providers()
