"""Set up this checkout in `.venv` with the locked versions, then run the demo, tests or benchmarks.

python3 bootstrap.py demo [arguments for `pastweb demo`]
python3 bootstrap.py test [arguments for pytest]
python3 bootstrap.py bench [names of benchmarks]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
LOCKS = ROOT / "requirements"


def environment(folder: Path, lock: Path, *also: str) -> Path:
    """The Python of an environment that holds what the lock file lists."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    wanted = hashlib.sha256(lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    receipt = folder / f"{lock.stem}.installed"
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {lock.name} into {folder.relative_to(ROOT)} ...", file=sys.stderr)
        install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
        if subprocess.call([*install, "--requirement", lock, *also]):
            sys.exit(f"pip could not install {lock.name}; its message is above.")
        receipt.write_text(wanted)
    return python


def main() -> int:
    job, *arguments = sys.argv[1:] or [""]
    if job not in ("demo", "test", "bench"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before anything has checked the version
        sys.exit("pastweb needs Python 3.11 or later.")
    lock = LOCKS / ("run.txt" if job == "demo" else "dev.txt")
    python = environment(ROOT / ".venv", lock, "--editable", str(ROOT))
    if job == "demo":
        return subprocess.call([python, "-m", "pastweb", "demo", *arguments])
    if job == "bench":
        environment(ROOT / ".tools/peers", LOCKS / "peers.txt")
        return subprocess.call([python, ROOT / "benchmarks/run.py", *arguments])
    # pywb is GPL and pins old libraries, so the tests run it from an environment of its own.
    environment(ROOT / ".tools/pywb", LOCKS / "pywb.txt")
    return subprocess.call([python, "-m", "pytest", "--numprocesses=auto", *arguments], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
