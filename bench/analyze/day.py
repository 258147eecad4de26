"""Time and memory of `analyze` on invented 8-GPU recordings of 2.4 and 24 hours: day.py TOKWATT INVENT_RUN"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

LEVEL_S = 864
ROUNDS = 3


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    disk_mb: float


def analyze(tokwatt: str, source: Path, levels: int) -> Cost:
    started_s = time.monotonic()
    process = subprocess.Popen([tokwatt, "analyze", source, "--json"], stdout=subprocess.PIPE)
    assert process.stdout
    printed = process.stdout.read()
    _, _, usage = os.wait4(process.pid, 0)
    wall_s = time.monotonic() - started_s
    measured = [level for level in json.loads(printed)["levels"] if level["energy"]]
    if len(measured) != levels:
        sys.exit(f"analyze measured {len(measured)} of {levels} levels")
    disk_mb = sum(file.stat().st_size for file in source.iterdir()) / 1e6
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, disk_mb)


def invent(tokwatt: str, invent_run: str, folder: Path, levels: int, level_s: int) -> None:
    subprocess.run([invent_run, folder / "run folder", str(levels), str(level_s)], check=True)
    export = [tokwatt, "export", str(folder / "run folder"), "--out", str(folder / "CSV capture")]
    subprocess.run(export, check=True, capture_output=True)


def growth(tokwatt: str, tenth: Path, day: Path, levels: int) -> str:
    """Medians, with the two sizes taking turns, since a shared machine's speed drifts by more than the growth."""
    os.sync()
    rounds = [(analyze(tokwatt, tenth, max(1, levels // 10)), analyze(tokwatt, day, levels)) for _ in range(ROUNDS)]
    short, long = (Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True))
    return (
        f"{long.disk_mb:7.0f} MB{long.wall_s:7.1f} s{long.cpu_s:7.1f} s{long.peak_mb:7.0f} MB"
        f"{long.wall_s / short.wall_s:7.1f}{long.cpu_s / short.cpu_s:7.1f}"
    )


def main(tokwatt: str, invent_run: str) -> None:
    print("24 hours, 8 GPUs, 20 req/s     on disk     wall      CPU    memory   wall and CPU / those of 2.4 hours")
    shapes = {"100 levels": [(10, LEVEL_S), (100, LEVEL_S)], "one level": [(1, 10 * LEVEL_S), (1, 100 * LEVEL_S)]}
    for shape, sizes in shapes.items():
        with tempfile.TemporaryDirectory(dir="build") as folder:
            tenth, day = Path(folder, "tenth"), Path(folder, "day")
            invent(tokwatt, invent_run, tenth, *sizes[0])
            invent(tokwatt, invent_run, day, *sizes[1])
            for kind in ("run folder", "CSV capture"):
                print(f"{kind + ', ' + shape:<28}{growth(tokwatt, tenth / kind, day / kind, sizes[1][0])}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
