"""The pruned search of `recommend` against an exhaustive one, on seeded questions: pruning.py TOKWATT [COUNT]"""

import json
import random
import subprocess
import sys
from typing import Any

MODELS = {
    "llama-3.1-8b": ("l40s", "h100-sxm", "a100-sxm-80", "rtx-5090"),
    "qwen3-32b": ("h100-sxm", "h200-sxm", "b200", "rtx-pro-6000-server"),
    "qwen3-30b-a3b": ("h100-sxm", "b200", "l40s"),
    "qwen3-next-80b-a3b": ("h200-sxm", "b200"),
    "gpt-oss-120b": ("h100-sxm", "b200"),
}
LOADS = (
    "--input-len 256 --output-len 256",
    "--input-len 4000 --output-len 64",
    "--input-len 128 --output-len 1000",
    "--input-len lognormal:1000:800 --output-len exponential:200",
    "--input-len 300 --output-len 200 --prefix-len 3000 --prefix-count 4",
    "--input-len 500 --output-len 150 --turns 4 --think-time exponential:20",
    "--input-len 1000 --output-len 200 --burstiness 0.3",
)
TARGETS = ("ttft:500 tpot:50", "ttft:2000 tpot:20", "ttft:300", "tpot:15", "e2el:15000", "ttft:5000 tpot:100")
LEVERS = ("--weights any", "--kv any", "--mtp any", "--engine any", "--power-limit any", "--serving any")


def question(seed: int) -> list[str]:
    draw = random.Random(seed)
    model = draw.choice(list(MODELS))
    gpus = draw.sample(MODELS[model], 2)
    words = f"recommend --model {model} --gpu {','.join(gpus)} --gpus 2 --rate {draw.choice((5, 40, 300))}"
    words += f" {draw.choice(LOADS)} --goodput {draw.choice(TARGETS)} {' '.join(draw.sample(LEVERS, 3))}"
    if draw.random() < 0.5:
        words += f" --price {gpus[0]}={draw.randint(1, 6)},{gpus[1]}={draw.randint(1, 6)} --price-per-kwh 0.2"
    return words.split()


def front(result: dict[str, Any]) -> list[tuple[int, float, float | None]]:
    return [(row["total_gpus"], row["power_w"], row["cost_per_hour"]) for row in result["options"] if row["frontier"]]


def main(tokwatt: str, count: int) -> None:
    def ask(*words: str) -> dict[str, Any]:
        return dict(json.loads(subprocess.run([tokwatt, *words, "--json"], capture_output=True, check=False).stdout))

    same = candidates = simulated = 0
    for seed in range(count):
        pruned, whole = ask(*question(seed)), ask(*question(seed), "--exhaustive")
        candidates += whole["search"]["candidates"]
        simulated += pruned["search"]["simulated"]
        if front(pruned) == front(whole):
            same += 1
        else:
            print(f"{' '.join(question(seed))}\n  pruned     {front(pruned)}\n  exhaustive {front(whole)}", flush=True)
    print(f"The same front for {same} of {count} questions, simulating {simulated} of {candidates} candidates")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 40)
