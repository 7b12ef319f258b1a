"""A Dask scheduler and worker processes on loopback, started as a user would start them."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from distributed import Client
from support.world import free_port

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def dask_cluster(workers, folder):
    """Its address and its workers. Their own config is unreadable, so that using it would show."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    environment = os.environ | {"PASTWEB_CONFIG": str(folder / "none.toml"), "TMPDIR": str(folder)}
    with ExitStack() as stack:

        def start(*words):
            log = stack.enter_context((folder / "dask.log").open("ab"))
            command = [sys.executable, "-m", "dask", *words, *_LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=folder, stderr=log))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        processes = [start("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(workers)]
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=90)
        yield address, processes
