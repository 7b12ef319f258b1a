"""Run jobs that each write one shard: in this process, or on dask.distributed."""

import asyncio
import logging
import math
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec.structs import replace

from pastweb.config import Config, WebSearchSettings
from pastweb.errors import InvalidArgument, NeedsSetup, Unavailable
from pastweb.net.network import Network
from pastweb.net.pace import Pacer
from pastweb.tasks import stop
from pastweb.transfer.database import INSTALL, require
from pastweb.version import VERSION

if TYPE_CHECKING:
    from distributed import Client, Queue

R = TypeVar("R", covariant=True)

_LOOPBACK = "127.0.0.1"
_CONNECT_WITHIN_S = 10
_WORKERS_WITHIN_S = 300


class Job(Protocol[R]):
    """Doing it twice must come to the same as doing it once, since Dask repeats what a lost worker had."""

    async def run(self, network: Network) -> R: ...


def check_cluster(cluster: str, out: str) -> None:
    if cluster and not re.fullmatch(r"local|(tcp|tls)://[^/@\s]+:\d{1,5}/?", cluster):
        raise InvalidArgument.expected("cluster", "local, or a Dask scheduler as tcp://host:8786", cluster)
    if cluster and not out:
        raise InvalidArgument.of(
            "out", "is required with cluster: the folder or URL that workers write shards to"
        )
    if out:
        require("duckdb", "fsspec", *(["distributed"] if cluster else []))


async def run_jobs(
    jobs: Iterator[Job[R]],
    on_result: Callable[[R], None],
    *,
    cluster: str,
    network: Network,
    at_once: float = math.inf,
) -> None:
    """`jobs` may block, and is asked for each only when there is room for it."""
    job = await asyncio.to_thread(next, jobs, None)
    if not cluster or not job:
        while job:
            on_result(await job.run(network))
            job = await asyncio.to_thread(next, jobs, None)
        return
    from pastweb.pull.cluster import relay

    # A search engine's address may hold a login.
    config = replace(network.config, web_search=WebSearchSettings())
    async with _connect(cluster) as (client, questions):
        serving = asyncio.create_task(relay.serve(network.pacer.ledger, questions))
        running: set[asyncio.Task[Any]] = set()
        try:
            while job or running:
                room = min(at_once, 2 * max(sum((await client.nthreads()).values()), 1))
                while job and len(running) < room:
                    future = client.submit(_on_worker, job, config, questions.name, pure=False)
                    running.add(asyncio.ensure_future(future))
                    job = await asyncio.to_thread(next, jobs, None)
                done, _ = await asyncio.wait({serving, *running}, return_when="FIRST_COMPLETED")
                running -= done
                for task in done:
                    on_result(task.result())
        finally:
            await stop(serving, *running)


@asynccontextmanager
async def _connect(cluster: str) -> AsyncIterator[tuple["Client", "Queue"]]:
    from distributed import Client, KilledWorker, LocalCluster, Queue
    from distributed.client import FutureCancelledError

    try:
        async with AsyncExitStack() as stack:
            address = cluster
            if cluster == "local":
                local = LocalCluster(
                    host=_LOOPBACK,
                    threads_per_worker=1,
                    dashboard_address=None,
                    # Even with no dashboard it opens an HTTP port, which would be 8787.
                    scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
                    silence_logs=logging.CRITICAL,
                    asynchronous=True,
                )
                address = (await stack.enter_async_context(local)).scheduler_address
            client = await stack.enter_async_context(
                Client(address, timeout=_CONNECT_WITHIN_S, set_as_default=False, asynchronous=True)
            )
            await _check_workers(client)
            if cluster == "local":
                await client.run(_leave_interrupts_to_parent)
            questions = await Queue(client=client)
            stack.callback(questions.close)
            yield client, questions
    except KilledWorker as error:
        raise Unavailable("one batch ended every worker that tried it; they may lack memory") from error
    except InvalidArgument:
        raise
    except (OSError, ValueError, FutureCancelledError) as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable(f"the cluster at {cluster} failed: {cause}") from error


def _leave_interrupts_to_parent() -> None:
    """Ctrl-C reaches every process at a terminal, and each worker would print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


async def _check_workers(client: "Client") -> None:
    await client.wait_for_workers(1, timeout=_WORKERS_WITHIN_S)

    def installed() -> str:
        # Nested, so that it is sent whole to machines that could not import it.
        from importlib.util import find_spec

        if not all(map(find_spec, ("pastweb", "duckdb"))):
            return "none"
        from pastweb.version import VERSION

        return VERSION

    if {await client.run_on_scheduler(installed), *(await client.run(installed)).values()} != {VERSION}:
        raise NeedsSetup(f"the scheduler and every worker need pastweb {VERSION}; {INSTALL}")


def _on_worker(job: Job[R], config: Config, questions: str) -> R:
    """With the settings of whoever submitted it, but none of that machine's folders."""
    from distributed import get_client

    from pastweb.pull.cluster.relay import RelayedLedger

    async def run(network: Network) -> R:
        try:
            return await job.run(network)
        finally:
            await network.close()

    with tempfile.TemporaryDirectory(prefix="pastweb-", ignore_cleanup_errors=True) as scratch:
        network = Network(replace(config, cache_dir=Path(scratch), archive_dir=Path(scratch)))
        network.pacer = Pacer(RelayedLedger(get_client(), questions))
        return asyncio.run(run(network))
