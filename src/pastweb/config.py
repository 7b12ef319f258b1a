"""Settings: defaults, then one TOML file, then the environment."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from pastweb.errors import ConfigError
from pastweb.model import urls

T = TypeVar("T")
Address = Annotated[str, Meta(pattern=r"^https?://[^/\s]")]
VIEWS = "views"
"""The folder in `cache_dir` for pages that `view` opens in a browser."""


class Settings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One table of the config file."""


class FetchSettings(Settings, frozen=True):
    allow: tuple[str, ...] = ()
    """Hosts that may be fetched though they are not public, as `host` or `host:port`."""
    authorization: dict[str, str] = field(default_factory=dict)
    """For a `host` or `host:port`, the environment variable that holds its Authorization value."""

    def __post_init__(self) -> None:
        for entry in (*self.allow, *self.authorization):
            if re.search(r"[/*@\s]", entry) or not urls.clean(f"http://{entry}"):
                raise ValueError(f"expected a host or host:port, got {entry!r}")


class WebSearchSettings(Settings, frozen=True):
    engine: Literal["duckduckgo", "searxng", "brave"] | None = None
    url: Address | None = None


class BrowserSettings(Settings, frozen=True):
    chromium: str | None = None
    """The program's path. Unset, it is looked for on PATH."""


class SaveSettings(Settings, frozen=True):
    tool: bool = False
    """Whether agents are offered `archives_save`, which publishes a URL."""


class StampSettings(Settings, frozen=True):
    authorities: tuple[Address, ...] = ("http://timestamp.digicert.com", "http://timestamp.identrust.com")
    """All are asked, and only with `--stamp`. Their replies are signed, so plain HTTP will do."""
    roots: tuple[Path, ...] = ()
    """Certificates that are trusted beside Mozilla's."""


class Config(Settings, frozen=True, kw_only=True):
    archive_dir: Path
    cache_dir: Path
    all: tuple[str, ...] = ("wayback", "arquivo", "webarchiv", "archive-today", "commoncrawl", "local")
    keep: bool = True
    max_bytes: Annotated[int, Meta(ge=1)] = 25_000_000
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 8
    """How many reads one call may have under way at once."""
    contact: Annotated[str, Meta(pattern=r"\A[!-'*-~]*\Z", max_length=200)] = ""
    """An email address or URL that archives are told, so that they can write before they block."""
    open_listing_lifetime_s: Annotated[float, Meta(ge=0)] = 3_600
    closed_listing_lifetime_s: Annotated[float, Meta(ge=0)] = 7 * 86_400
    providers: dict[str, dict[str, Any]] = field(default_factory=dict)
    fetch: FetchSettings = field(default_factory=FetchSettings)
    web_search: WebSearchSettings = field(default_factory=WebSearchSettings)
    browser: BrowserSettings = field(default_factory=BrowserSettings)
    save: SaveSettings = field(default_factory=SaveSettings)
    stamp: StampSettings = field(default_factory=StampSettings)


def load_config() -> Config:
    """The user's settings. The working directory is never read: it may be a stranger's repository."""
    import platformdirs

    named = os.environ.get("PASTWEB_CONFIG")
    path = _expanded(named) if named else platformdirs.user_config_path("pastweb", False) / "config.toml"
    data_home = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    values: dict[str, Any] = {
        "archive_dir": f"{data_home}/web-archive",
        "cache_dir": platformdirs.user_cache_dir("pastweb", False),
    }
    if named or path.exists():
        values |= _read_toml(path)
    for name in ("archive_dir", "cache_dir"):
        if moved := os.environ.get(f"PASTWEB_{name.upper()}"):
            values[name] = _expanded(moved).absolute()

    def beside_the_file(_: type, folder: Any) -> Path:
        return path.parent / _expanded(folder)

    return check_settings(values, Config, str(path), dec_hook=beside_the_file)


def _expanded(path: str) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError as error:
        raise ConfigError(f"{path}: there is no such home folder. Write the path in full") from error


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: is not UTF-8, which TOML requires. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: is not valid TOML: {error}") from error


def check_settings(values: dict[str, Any], kind: type[T], where: str, **options: Any) -> T:
    """A table of settings as its struct, or an error that names the setting at fault."""
    try:
        settings: T = msgspec.convert(values, kind, **options)
    except msgspec.ValidationError as error:
        problem = str(error).replace("Object contains unknown field", "unknown setting").replace("`$.", "`")
        problem = problem.replace("Object missing required field", "missing setting")
        raise ConfigError(f"{where}: {problem}") from error
    return settings
