import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_the_demo_needs_no_set_up_and_leaves_your_folders_alone(world, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path_factory.mktemp("temporary")))
    (world.folder / "config.toml").write_text("not even TOML")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    ran = world.run("demo")
    assert (ran.returncode, ran.stderr) == (0, "")
    commands = [line.split()[2] for line in ran.stdout.splitlines() if line.startswith("$ ")]
    assert commands == ["history", "history", "diff", "view", "fetch", "search"]
    changelog = ran.stdout.split("\n$ ")[1]
    assert [line[2] for line in changelog.splitlines() if line[:3] in ("  ~", "  +", "  -")] == [*"~+~-"]
    assert "in menus, footers, banners" in changelog
    assert "appeared between 17 Feb 2021 and 19 Mar 2021" in " ".join(ran.stdout.split())
    (kept,) = temporary.iterdir()
    assert "advertising partners" in (kept / "report/report.html").read_text(encoding="utf-8")
    assert "with 2 of its 2 parts" in " ".join(ran.stdout.split())
    assert "bow ramp" in ran.stdout.rpartition("$ pastweb search")[2]
    assert [path.name for path in world.folder.iterdir()] == ["config.toml"]


def repository(folder):
    """The source as it stands, committed."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    shutil.copytree(ROOT / "src", folder / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_outside_the_checkout(tmp_path, source):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if source == "git":
        package = f"git+{repository(tmp_path / 'repository').as_uri()}"
    else:
        subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
        (package,) = tmp_path.glob("*.whl")
    installed = tmp_path / "installed"
    subprocess.run(
        [*pip, "install", "--no-deps", "--no-build-isolation", "-t", installed, package], check=True
    )
    script = "import pastweb.cli as cli; print(cli.__file__); cli.main(['demo'])"
    environment = os.environ | {"PYTHONPATH": str(installed), "TMPDIR": str(tmp_path)}
    shown = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, encoding="utf-8"
    )
    assert shown.startswith(str(installed))
    assert "2 of its 2 parts" in " ".join(shown.split())
    assert (installed / "pastweb/py.typed").exists()
