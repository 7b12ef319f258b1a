import json
import shutil
from contextlib import contextmanager

import pytest

NAMES = "MAP look-up.*.test 127.0.0.77, MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture
def chromium(tmp_path_factory):
    """Opens a tab in a Chromium that can reach only loopback. Afterwards `log()` has all that it tried.

    It has a profile, since a private window ignores hints to look up and connect.
    """
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no Chromium on PATH")
    folder = tmp_path_factory.mktemp("chromium")
    log = folder / "net-log.json"
    flags = ["--no-proxy-server", "--disable-quic", f"--host-resolver-rules={NAMES}", f"--log-net-log={log}"]

    @contextmanager
    def tab():
        with playwright.sync_playwright() as driver:
            browser = driver.chromium.launch_persistent_context(
                folder / "profile",
                executable_path=program,
                args=flags,
                viewport={"width": 1280, "height": 900},
            )
            yield browser.new_page()
            browser.close()

    tab.log = lambda: json.dumps(json.loads(log.read_text(encoding="utf-8"))["events"])
    return tab
