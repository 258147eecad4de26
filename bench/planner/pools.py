"""The planner's error on public measurements of separate pools: pools.py TOKWATT [--peer] [--save]

No constant is fitted to these rows. Each is also planned with constants whose fit left out the aggregated runs of its
model, GPU and engine. --peer adds AIConfigurator's error. --save writes the errors that a plan's bands are made of.
"""

import json
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from held_out import DATA, summary
from pool_rows import Row, clients_of_a_replica, read_rows

Ratios = dict[int, float]  # modelled / measured, by row
FIGURES = ("tpot_ms", "ttft_ms", "output_tokens_per_s")
FLAGS = ("engine", "engine_version", "model", "weights", "kv", "gpu", "mtp", "prefill", "concurrency")


def answer(tokwatt: str, *words: str) -> Any:
    return json.loads(subprocess.run([tokwatt, *words, "--json"], check=False, capture_output=True).stdout)


def flags_of(row: Row) -> list[str]:
    """The servers were set up for each point: a slot for every client, and little more context than a request's."""
    slots = clients_of_a_replica(row)
    budget = max(slots * (1 + int(row["mtp"] or 0)), 2048)
    tokens = int(row["input_len"]) + int(row["output_len"])
    flags = [word for name in FLAGS if row[name] for word in (f"--{name.replace('_', '-')}", row[name])]
    flags += ["--decode", f"{row['decode']},max_num_seqs={slots},max_num_batched_tokens={budget}"]
    flags += ["--input-len", row["input_len"], "--output-len", row["output_len"], "--max-model-len", str(tokens + 64)]
    flags += ["--nic", "pollara-400", "--nics", "8"] if row["gpu"] == "mi355x" else []
    return [*flags, "--no-enable-prefix-caching"]


def group_of(row: Row) -> str:
    return f"{row['model']} on {row['gpu']} under {row['engine']}"


def tokwatt_ratios(tokwatt: str, rows: list[Row]) -> dict[str, Ratios]:
    left_out = answer(tokwatt, "calibrate")["left_out_constants"]
    ratios: dict[str, Ratios] = {figure: {} for figure in FIGURES}
    for index, row in enumerate(rows):
        constants = [f"--set={name}={value}" for name, value in left_out.get(group_of(row), {}).items()]
        plan = answer(tokwatt, "plan", *flags_of(row), *constants)
        if "error" in plan:
            print(f"tokwatt refuses row {index + 1}: {plan['error']['message']}")
            continue
        for figure in FIGURES:
            if row[figure]:
                ratios[figure][index] = plan["serving"][figure] / float(row[figure])
    return ratios


def peer_ratios(rows: list[Row]) -> Ratios:
    from pools_peer import peer_tpot_ms  # noqa: PLC0415 (only its own environment has it)

    ratios = {}
    declined: Counter[str] = Counter()
    for index, row in enumerate(rows):
        try:
            ratios[index] = peer_tpot_ms(row) / float(row["tpot_ms"])
        except Exception as error:  # it has no common type for "no data" and "does not fit"
            declined[str(error)[:40]] += 1
    for reason, count in declined.most_common():
        print(f"AIConfigurator gave no estimate for {count} rows: {reason}")
    return ratios


def print_errors(rows: list[Row], columns: dict[str, Ratios], among: Ratios) -> None:
    print(f"\n{'rows':>44}" + "".join(f"{name:>21}" for name in columns))
    splits: list[Callable[[Row], str]] = [lambda _: "all", lambda row: row["engine"], group_of]
    for split in splits:
        for name in sorted({split(rows[index]) for index in among}):
            indices = [index for index in among if split(rows[index]) == name]
            errors = [[ratios[index] - 1 for index in indices if index in ratios] for ratios in columns.values()]
            cells = "".join(f"{summary(each) if len(each) > 1 else '-':>21}" for each in errors)
            print(f"{name:<40}{len(indices):>4}{cells}")


def errors_of(ratios: Ratios) -> dict[str, float]:
    sizes = [abs(ratio - 1) for ratio in ratios.values()]
    low, *_, high = statistics.quantiles((1 / ratio for ratio in ratios.values()), n=10, method="inclusive")
    p90 = statistics.quantiles(sizes, n=10, method="inclusive")[-1]
    figures = {"mean": statistics.mean(sizes), "median": statistics.median(sizes), "p90": p90, "low": low, "high": high}
    return {"points": len(sizes)} | {name: round(value, 3) for name, value in figures.items()}


def main(tokwatt: str, *options: str) -> None:
    rows = read_rows()
    ours = tokwatt_ratios(tokwatt, rows)
    print("\nAbsolute error in percent, median / 90th percentile")
    print_errors(rows, ours, ours["tpot_ms"])
    if "--save" in options:
        counts = Counter(f"{rows[index]['engine']} {rows[index]['gpu']}" for index in ours["tpot_ms"])
        record = {"accuracy": {figure: errors_of(ours[figure]) for figure in FIGURES}, "rows": counts}
        (DATA / "pools-accuracy.json").write_text(json.dumps(record, indent=2) + "\n")
    if "--peer" in options:
        theirs = peer_ratios(rows)
        print("\nThe same of TPOT, on the rows that AIConfigurator estimates")
        print_errors(rows, {"tokwatt": ours["tpot_ms"], "AIConfigurator": theirs}, theirs)


if __name__ == "__main__":
    main(*sys.argv[1:])
