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


FORGETTING = """
import os, signal, sys, time
from pastweb.cli import main
from pastweb.store import forget

def interrupted(*arguments, step=getattr(forget, sys.argv[1])):
    for _ in range(2):
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.3)
    return step(*arguments)

setattr(forget, sys.argv[1], interrupted)
sys.exit(main(["forget", sys.argv[2], "--yes"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to a process")
@pytest.mark.parametrize(("step", "is_too_late"), [("ForgetPlan", False), ("_clear", True)])
def test_ctrl_c_during_forget_says_whether_it_happened(site, archive, step, is_too_late):
    id = archive.fetch(site.serve("/", "<p>A secret</p>")).id
    ran = subprocess.run([sys.executable, "-c", FORGETTING, step, id], capture_output=True, text=True)
    said = (0, True, "") if is_too_late else (130, False, "pastweb: interrupted; nothing was forgotten\n")
    assert (ran.returncode, id in ran.stdout, ran.stderr) == said
    assert len(archive.list().entries) == (not is_too_late)
