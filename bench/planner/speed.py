"""CPU time of `plan`, `compare` and `recommend` as whole processes, beside AIConfigurator's search: speed.py TOKWATT"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LENGTHS = ("4000", "500")
REPEATS = 5


def cpu_s_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(command: list[str], folder: str) -> float:
    started_s = cpu_s_so_far()
    subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return cpu_s_so_far() - started_s


def main(tokwatt: str) -> None:
    binary = str(Path(tokwatt).resolve())
    load = ["--input-len", LENGTHS[0], "--output-len", LENGTHS[1], "--json"]
    dense = ["--model", "qwen3-32b-fp8", *load]
    talk = ["--turns", "5", "--think-time", "20"]
    ours = {
        "plan": ["plan", *dense, "--gpu", "h200-sxm", "--tp", "2", "--concurrency", "64"],
        "plan at a rate": ["plan", *dense, "--gpu", "h200-sxm", "--tp", "2", "--rate", "3"],
        "plan, conversations": ["plan", *dense, "--gpu", "h200-sxm", "--tp", "2", "--rate", "0.1", *talk],
        "recommend": ["recommend", *dense, "--rate", "3", "--goodput", "ttft:1000", "tpot:50"],
        "compare": ["compare", *dense],
        "compare, MoE": ["compare", "--model", "qwen3-235b-a22b", *load],
        "compare at a rate": ["compare", *dense, "--rate", "3"],
    }
    search = [str(Path(sys.executable).with_name("aiconfigurator")), "cli", "default", "--backend", "vllm"]
    search += ["--model", "Qwen/Qwen3-32B-FP8", "--system", "h200_sxm", "--total-gpus", "8"]
    search += ["--isl", LENGTHS[0], "--osl", LENGTHS[1]]

    with tempfile.TemporaryDirectory() as folder:
        # The better of two, since the first may read its tables from a cold disk.
        search_s = min(seconds(search, folder) for _ in range(2))
        print(f"{'AIConfigurator, one system':<28}{1e3 * search_s:9.0f} ms")
        for name, arguments in ours.items():
            median_s = statistics.median(seconds([binary, *arguments], folder) for _ in range(REPEATS))
            rows = json.loads(subprocess.run([binary, *arguments], check=True, capture_output=True).stdout).get("rows")
            detail = f"   {search_s / median_s:.0f} times faster" + (f", {len(rows)} rows" if rows else "")
            print(f"{name:<28}{1e3 * median_s:9.1f} ms{detail}")


if __name__ == "__main__":
    main(sys.argv[1])
