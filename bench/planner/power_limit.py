"""Fits the two constants of a power limit, and scores them on unseen types of GPU: power_limit.py TOKWATT"""

import csv
import itertools
import json
import math
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SWEEPS = Path(__file__).resolve().parents[2] / "data" / "calibration" / "power-limit.csv"
RATED_W = {"rtx-3090": 350, "rtx-4090": 450, "rtx-5090": 575, "h100-sxm": 700, "b200": 1000}
FLAGS = ("model", "weights", "gpu", "concurrency", "input_len", "output_len")
GRID = list(itertools.product((1.2, 1.35, 1.5, 1.65, 1.8, 1.95), (1.5, 2, 2.5, 3, 4, 5)))

Plan = Callable[..., dict[str, float]]


@dataclass(frozen=True)
class Point:
    """A limit below the GPU's rating. Its slowdown is against the same sweep at the rating."""

    gpu: str
    flags: tuple[str, ...]
    limit_w: float
    slowdown: float


def points() -> list[Point]:
    with SWEEPS.open() as file:
        rows = list(csv.DictReader(file))
    found = []
    for values, group in itertools.groupby(rows, lambda row: [row[flag] for flag in FLAGS]):
        speeds = {float(row["power_limit"]): float(row["tokens_per_s"]) for row in group}
        gpu = values[FLAGS.index("gpu")]
        flags = [f"--{flag.replace('_', '-')}={value}" for flag, value in zip(FLAGS, values, strict=True)]
        flags += ["--max-model-len=6000", f"--max-num-seqs={values[FLAGS.index('concurrency')]}"]
        flags += ["--gpu-memory-utilization=0.97"]
        full = speeds[min(limit_w for limit_w in speeds if limit_w >= RATED_W[gpu])]
        found += [Point(gpu, tuple(flags), w, full / speed) for w, speed in speeds.items() if w < RATED_W[gpu]]
    return found


def errors(plan: Plan, measured: list[Point], *settings: str) -> dict[Point, float]:
    """Predicted over measured slowdown. The planner is told nothing of what a GPU drew."""
    full = {flags: plan(*flags)["output_tokens_per_s"] for flags in {point.flags for point in measured}}
    return {
        point: full[point.flags]
        / plan(*point.flags, f"--power-limit={point.limit_w}", *settings)["output_tokens_per_s"]
        / point.slowdown
        for point in measured
    }


def loss(ratios: dict[Point, float], gpus: set[str]) -> float:
    """Each type of GPU weighs the same."""
    return sum(statistics.mean(abs(math.log(r)) for point, r in ratios.items() if point.gpu == gpu) for gpu in gpus)


def report(name: str, ratios: dict[Point, float], wanted: Callable[[Point], bool]) -> None:
    misses = sorted(abs(ratio - 1) for point, ratio in ratios.items() if wanted(point))
    if_free = statistics.median(abs(1 / point.slowdown - 1) for point in ratios if wanted(point))
    median, p90 = statistics.median(misses), misses[int(0.9 * len(misses))]
    print(f"{name:<28}{len(misses):>7}{median:>9.1%}{p90:>9.1%}{if_free:>24.1%}")


def main(tokwatt: str) -> None:
    def plan(*flags: str) -> dict[str, float]:
        answer = subprocess.run([tokwatt, "plan", "--json", *flags], check=True, capture_output=True).stdout
        return dict(json.loads(answer)["serving"])

    measured = points()
    tried = {
        (gain, sharpness): errors(plan, measured, f"--set=limit_gain={gain}", f"--set=limit_sharpness={sharpness}")
        for gain, sharpness in GRID
    }

    def fitted(gpus: set[str]) -> tuple[float, float]:
        return min(GRID, key=lambda constants: loss(tried[constants], gpus))

    without = {gpu: fitted(set(RATED_W) - {gpu}) for gpu in RATED_W}
    unseen = {point: tried[without[point.gpu]][point] for point in measured}
    print("Fitted to all: limit_gain {}, limit_sharpness {}".format(*fitted(set(RATED_W))))
    print(f"{'Error of the slowdown':<28}{'limits':>7}{'median':>9}{'p90':>9}{'median, were it free':>24}")
    for gpu in RATED_W:
        report(gpu, {point: ratio for point, ratio in unseen.items() if point.gpu == gpu}, lambda _: True)
    report("all", unseen, lambda _: True)
    report("slowed by over 10 %", unseen, lambda point: point.slowdown > 1.1)
    report("60 % of the rating or more", unseen, lambda point: point.limit_w >= 0.6 * RATED_W[point.gpu])
    report("under 60 %", unseen, lambda point: point.limit_w < 0.6 * RATED_W[point.gpu])


if __name__ == "__main__":
    main(sys.argv[1])
