"""The planner's error on what its fit left out, and how often its bands hold: held_out.py TOKWATT"""

import csv
import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Run = Callable[..., Any]
DATA = Path(__file__).parents[2] / "data" / "calibration"
FIGURES = ("tpot_ms", "ttft_ms", "output_tokens_per_s", "power_w", "j_per_token")
FLAGS = (
    "model",
    "gpu",
    "gpu_memory_utilization",
    "max_model_len",
    "rate",
    "concurrency",
    "input_len",
    "output_len",
    "turns",
    "think_time",
    "context_len",
)
EARLIER = ("vllm-h100-served.csv", "vllm-h200.csv")  # in view while the model was designed
LATER = ("vllm-h100-printed.csv", "vllm-h100-eviction.csv")
SHOWN = ("tpot_ms", "ttft_ms", "j_per_token")


def summary(errors: Iterable[float]) -> str:
    sizes = [100 * abs(error) for error in errors]
    return f"{statistics.median(sizes):.1f} / {statistics.quantiles(sizes, n=10, method='inclusive')[-1]:.0f}"


def share_in_band(points: list[Any]) -> float:
    """Each group is judged by a band that only the other groups' errors made."""
    held = 0
    for group in {point["group"] for point in points}:
        others = [point["measured"] / point["left_out"] for point in points if point["group"] != group]
        low, *_, high = statistics.quantiles(others, n=10, method="inclusive")
        held += sum(low <= point["measured"] / point["left_out"] <= high for point in points if point["group"] == group)
    return held / len(points)


def print_public(calibration: Any, reference: Any) -> None:
    def public(result: Any, figure: str) -> list[Any]:
        return [point for point in result["points"] if point["quantity"] == figure and point["source"] != "tokwatt"]

    print("| Figure | Rows | In the fit | Group left out | GPU type left out | `reference` | In its band |")
    for figure in FIGURES:
        points = public(calibration, figure)
        cells = [summary(each[stage] for each in points) for stage in ("error", "left_out_error", "gpu_left_out_error")]
        cells.append(summary(point["error"] for point in public(reference, figure)))
        print(f"| {figure} | {len(points)} | {' | '.join(cells)} | {100 * share_in_band(points):.0f} % |")


def table_of(name: str) -> list[dict[str, str]]:
    with (DATA / name).open() as table:
        return list(csv.DictReader(table))


def held_out_levels(names: Iterable[str] = EARLIER + LATER) -> list[dict[str, str]]:
    return [row for name in names for row in table_of(name) if row.get("use", "test") == "test"]


def as_arrived(row: dict[str, str]) -> dict[str, str]:
    """A short window of random arrivals can meet a fifth more or less than the rate that was offered."""
    return (
        row | {"rate": str(int(row["requests"]) / float(row["seconds"]))}
        if row.get("rate") and row.get("requests")
        else row
    )


def plan_of(run: Run, row: dict[str, str]) -> Any:
    flags = [word for name in FLAGS if row.get(name) for word in (f"--{name}", row[name])]
    return run("plan", *flags, "--requests-per-client", "1e9")


def errors_of(plan: Any, row: dict[str, str]) -> dict[str, float]:
    return {figure: plan["serving"][figure] / float(row[figure]) - 1 for figure in SHOWN}


def print_eviction(run: Run) -> None:
    print("| Open | Context | Cached share | Predicted |")
    for row in table_of("vllm-h100-eviction.csv"):
        shares = [float(row["cached_share"]), plan_of(run, row)["serving"]["cached_share"]]
        print(f"| {row['concurrency']} | {row['context_len']} | {' | '.join(f'{100 * s:.1f}' for s in shares)} |")


def print_real(run: Run, rows: list[dict[str, str]]) -> None:
    plans = [plan_of(run, row) for row in rows]
    errors = [errors_of(plan, row) for plan, row in zip(plans, rows, strict=True)]
    for row, error in zip(rows, errors, strict=True):
        load = f"{float(row['rate']):.3g} req/s" if row.get("rate") else f"{row['concurrency']} clients"
        cells = " | ".join(f"{float(row[figure]):.3g} | {100 * error[figure]:+.0f}" for figure in SHOWN)
        print(f"| {row['model']} on {row['gpu']} | {load} | {row['input_len']} + {row['output_len']} | {cells} |")
    for figure in SHOWN:
        sizes = [100 * abs(error[figure]) for error in errors]
        bands = [(plan["error_bands"][figure], float(row[figure])) for plan, row in zip(plans, rows, strict=True)]
        held = sum(band["low"] <= value <= (band["high"] or value) for band, value in bands)
        print(f"{figure}: median {statistics.median(sizes):.1f} %, worst {max(sizes):.0f} %; {held} in band")


def main(tokwatt: str) -> None:
    def run(*arguments: str) -> Any:
        return json.loads(subprocess.run([tokwatt, *arguments, "--json"], check=True, capture_output=True).stdout)

    print("Absolute error in percent, median / 90th percentile")
    print_public(run("calibrate"), run("calibrate", "--constants", "reference", "--score"))
    print("\nReal vLLM, uncalibrated: each of TPOT, TTFT and J/token as measured, and its error in percent")
    for names in (EARLIER, LATER):
        rows = held_out_levels(names)
        for heading, levels in (("as offered", rows), ("as they arrived", list(map(as_arrived, rows)))):
            print(f"\n{', '.join(names)}, with rates {heading}")
            print_real(run, levels)
    print_eviction(run)


if __name__ == "__main__":
    main(sys.argv[1])
