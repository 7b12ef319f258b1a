import signal
import subprocess
import sys

import pytest

BUSY = """
import sys, time
from pastweb.operations import content
from pastweb.cli import main

def never_done(*_):
    time.sleep(0.3)  # asyncio misses a signal that comes just as its loop goes to sleep
    print("busy", flush=True)
    time.sleep(600)

content.render = never_done
sys.exit(main(["content", "example.org"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to another process")
def test_ctrl_c_ends_a_command_whose_worker_thread_is_busy(wayback):
    wayback.holds("https://example.org/", "2019")
    with subprocess.Popen([sys.executable, "-c", BUSY], stdout=subprocess.PIPE) as command:
        try:
            assert command.stdout.readline() == b"busy\n"
            command.send_signal(signal.SIGINT)
            assert command.wait(15) == 130
        finally:
            command.kill()
