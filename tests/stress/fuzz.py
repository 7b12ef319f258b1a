"""Fuzz one parser, guided by coverage, then check that its time is linear. Needs `pip install atheris`.

.venv/bin/python tests/stress/fuzz.py PARSER [SECONDS]

An input that breaks a parser is written to the working folder. Fix the fault, and add it to test_parsers.py.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SMALL_BYTES, GROWTH = 8_000, 8


def fuzz(name, seconds, folder):
    import atheris

    with atheris.instrument_imports(include=["pastweb"]):
        from parsers import PARSERS, SEEDS, feed

    for number, seed in enumerate(SEEDS[PARSERS[name]]):
        Path(folder, f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-max_len=600", "-timeout=10", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], folder, *options], lambda data: feed(PARSERS[name], data))
    atheris.Fuzz()


def worst_growth(name, folder):
    """Repeats a piece of each input that the fuzzer kept, as that is what makes a parser quadratic."""
    from parsers import PARSERS, feed

    def cpu_seconds(data):
        started = time.process_time()
        feed(PARSERS[name], data)
        return time.process_time() - started

    dice, worst = random.Random(1), (0.0, b"")
    inputs = [data for path in Path(folder).iterdir() if (data := path.read_bytes())]
    for data in dice.choices(inputs, k=150):
        start = dice.randrange(len(data))
        piece = data[start : start + dice.choice((1, 2, 5, 20, 600))]
        small, large = (
            data[:start] + piece * (size // len(piece)) + data[start:]
            for size in (SMALL_BYTES, SMALL_BYTES * GROWTH)
        )
        if (slow := cpu_seconds(large)) > 0.05:
            worst = max(
                worst, (min(slow, cpu_seconds(large)) / cpu_seconds(small), data[:start] + b"<<" + piece)
            )
    return worst


if __name__ == "__main__":
    if len(sys.argv) == 4:  # the fuzzer ends its own process
        fuzz(*sys.argv[1:])
    name, seconds = [*sys.argv[1:], "60"][:2]
    with tempfile.TemporaryDirectory() as kept:
        subprocess.run([sys.executable, __file__, name, seconds, kept], check=True)
        growth, data = worst_growth(name, kept)
    print(
        f"{name}: {GROWTH} times the input took at worst {growth:.0f} times as long"
        if growth
        else f"{name}: always quick"
    )
    sys.exit(f"not linear: {data!r}" if growth > 3 * GROWTH else 0)
