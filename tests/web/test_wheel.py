import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_a_built_wheel_holds_every_file_of_the_app(tmp_path):
    builders = pytest.importorskip("hatchling.builders.wheel")
    [wheel] = builders.WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    folder = ROOT / "src/pastweb/web"
    files = [folder / "page.html", *(path for path in (folder / "static").rglob("*") if path.is_file())]
    wanted = {path.relative_to(ROOT / "src").as_posix() for path in files}
    assert "pastweb/web/static/main.js" in wanted
    with zipfile.ZipFile(wheel) as package:
        assert wanted <= set(package.namelist())
