import json
import shutil
from contextlib import contextmanager

import pytest


@pytest.fixture
def chromium(tmp_path):
    """Opens a tab in a Chromium that can reach only loopback. Afterwards `log()` has all it tried."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no Chromium on PATH")
    log = tmp_path / "net-log.json"

    @contextmanager
    def tab():
        flags = [
            "--no-proxy-server",
            "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--log-net-log={log}",
        ]
        with playwright.sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=program, args=["--disable-quic", *flags])
            yield browser.new_page(viewport={"width": 1280, "height": 900})
            browser.close()

    tab.log = lambda: json.dumps(json.loads(log.read_text(encoding="utf-8"))["events"])
    return tab
