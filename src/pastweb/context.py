"""What an operation has to work with."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pastweb.config import Config
from pastweb.progress import Progress, no_progress

if TYPE_CHECKING:
    from pastweb.net.network import Network
    from pastweb.providers.base import Provider
    from pastweb.providers.registry import Registry
    from pastweb.query.inquiry import Inquiry
    from pastweb.store.store import Store


class Context:
    """Each part is imported and made on first use, so a call pays only for what it needs."""

    def __init__(
        self, config: Config, providers: Iterable["Provider"] = (), progress: Progress | None = None
    ) -> None:
        self.config = config
        self.progress: Progress = progress or no_progress
        self.found: Callable[[str], None] = lambda text: None
        """Told each finding, in one line, as soon as it is known. It may be called from any thread."""
        self._extra_providers = tuple(providers)

    @cached_property
    def store(self) -> "Store":
        from pastweb.store.store import Store

        return Store(self.config.archive_dir, self.config.max_bytes)

    @cached_property
    def network(self) -> "Network":
        from pastweb.net.network import Network

        return Network(self.config)

    @cached_property
    def registry(self) -> "Registry":
        from pastweb.providers.local import LocalProvider
        from pastweb.providers.registry import Registry

        return Registry(self.config, LocalProvider(self.store), self._extra_providers)

    def inquire(self, **options: Any) -> "Inquiry":
        """One call's dealings with the archives. The options are those of `Inquiry`."""
        from pastweb.query.inquiry import Inquiry

        return Inquiry(self.network, self.registry, self.store, **options)

    async def close(self) -> None:
        made = vars(self)
        made.pop("registry", None)
        if network := made.pop("network", None):
            await network.close()
        if store := made.pop("store", None):
            store.close()  # not in a thread: none can be started while the interpreter exits
