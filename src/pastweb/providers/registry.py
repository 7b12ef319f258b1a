"""The providers that a client knows: built-in rows, the user's rows, and objects passed in."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pastweb.config import Config, check_settings
from pastweb.errors import ConfigError, InvalidArgument
from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.providers.base import Provider

ENTRY_POINT_GROUP = "pastweb.dialects"
_DIALECTS = {
    "archive-today": "pastweb.providers.archive_today:ArchiveTodayProvider",
    "cdx": "pastweb.providers.cdx:CdxProvider",
    "commoncrawl": "pastweb.providers.commoncrawl:CommonCrawlProvider",
    "conifer": "pastweb.providers.conifer:ConiferProvider",
    "memento": "pastweb.providers.memento:MementoProvider",
    "permacc": "pastweb.providers.permacc:PermaProvider",
    "webcite": "pastweb.providers.webcite:WebCiteProvider",
}


def _fold(name: str) -> str:
    return re.sub(r"[-_.\s]", "", name).lower()


class Registry:
    def __init__(self, config: Config, local: Provider, extra: Iterable[Provider] = ()) -> None:
        builtin = tomllib.loads(Path(__file__).with_name("builtin.toml").read_text(encoding="utf-8"))
        rows = {_fold(name): (name, row) for name, row in builtin.items()}
        for name, changes in config.providers.items():
            if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name) or _fold(name) in ("all", "auto", local.name):
                raise ConfigError(f"[providers.{name}]: that name cannot be given to a provider")
            name, row = rows.get(_fold(name), (name, {}))
            is_another_kind = changes.get("dialect", row.get("dialect")) != row.get("dialect")
            rows[_fold(name)] = (name, changes if is_another_kind else row | changes)
        extra = list(extra)
        providers = [*(_build(name, row) for name, row in rows.values()), *extra, local]
        self._providers = {_fold(provider.name): provider for provider in providers}
        self.local = local
        if unknown := [name for name in config.all if _fold(name) not in self._providers]:
            raise ConfigError(f"all: {unknown[0]!r} is not a provider; known: {self._names()}")
        if not config.all and not extra:
            raise ConfigError("all: is empty; name at least one provider")
        self.default = self._pick([*config.all, *(provider.name for provider in extra)])
        """What `provider=all` asks."""
        # Those in `all` come first: several rows may have been pointed at one host.
        self._by_preference = list(dict.fromkeys([*self.default, *self]))
        for provider in self:
            provider.meet([other for other in self._by_preference if other is not provider])

    def __iter__(self) -> Iterator[Provider]:
        return iter(self._providers.values())

    def __getitem__(self, name: str) -> Provider:
        return self._providers[_fold(name)]

    def named(self, names: str) -> list[Provider] | None:
        """The providers of a `provider` argument, or None where it leaves the choice to us."""
        wanted = [name for name in names.split(",") if name.strip()]
        if all(_fold(name) in ("all", "auto") for name in wanted):
            return None
        chosen: list[str] = []
        for name in wanted:
            if _fold(name) in ("all", "auto"):
                chosen += [provider.name for provider in self.default]
            elif _fold(name) in self._providers:
                chosen.append(name)
            else:
                raise InvalidArgument.expected("provider", f"all, or any of {self._names()}", name.strip())
        return self._pick(chosen)

    def recognise(self, snapshot_url: str) -> Capture | None:
        return next(
            filter(None, (provider.recognise(snapshot_url) for provider in self._by_preference)), None
        )

    def _pick(self, names: Iterable[str]) -> list[Provider]:
        return list(dict.fromkeys(self[name] for name in names))

    def _names(self) -> str:
        return ", ".join(provider.name for provider in self)


def _build(name: str, row: dict[str, Any]) -> Provider:
    where = f"[providers.{name}]"
    dialect = _dialect(row.get("dialect"), where)
    provider = dialect(name, check_settings(row, dialect.settings_type, where))
    try:
        _ = provider.origins
    except ValueError as error:
        raise ConfigError(f"{where}: one of its addresses is not a valid URL") from error
    if any(map(urls.has_userinfo, (provider.settings.url or "", *provider.addresses, *provider.aliases))):
        raise ConfigError(f"{where}: take the login out of its address: it is never sent, and would be shown")
    return provider


def _dialect(name: object, where: str) -> type[Provider]:
    known = _DIALECTS
    if not isinstance(name, str) or name not in known:
        from importlib.metadata import entry_points

        known = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)} | _DIALECTS
    if not isinstance(name, str) or name not in known:
        raise ConfigError(f"{where}: dialect: expected one of {', '.join(sorted(known))}; got {name!r}")
    try:
        dialect = resolve_name(known[name])
    except (ImportError, AttributeError) as error:
        raise ConfigError(f"{where}: the dialect {name!r} could not be loaded: {error}") from error
    if not (isinstance(dialect, type) and issubclass(dialect, Provider)):
        raise ConfigError(f"{where}: the dialect {name!r} is not a subclass of pastweb.Provider")
    return dialect
