"""The levels that record.sh recorded, as a table for `tokwatt calibrate`: figures.py served|overloaded RUN...

`figures.py conversations RUN...` gives those with turns, beside the counters of vLLM that were recorded with them.
"""

import csv
import json
import os
import subprocess
import sys
from typing import Any

TOKWATT = os.environ.get("TOKWATT", "build/tokwatt")
CACHE_COUNTERS = ("prompt_tokens", "prefix_cache_hits", "prefix_cache_queries")


def kind_of(level: Any) -> str:
    failed = {condition["name"] for condition in level["conditions"] if not condition["met"]}
    if "queue_not_growing" in failed:
        return "overloaded"
    return "faulty" if failed else "served"


def answer_lengths(level: Any, load: Any) -> str:
    tokens = round(level["output_tokens_per_request"])
    if level["label"] == "probe" and level["concurrency"] > 1:
        return "uniform:8:24" if tokens < 32 else "uniform:128:384"
    return str(load["output_len"] or tokens)


def row_of(run: Any, level: Any) -> dict[str, Any]:
    segment = run["segments"][level["segment"]]
    load = segment["settings"]["method"]["load"]
    energy = level["energy"]
    row = {
        "vllm_version": segment["server_version"].split()[-1],
        "model": segment["deployment"]["model"],
        "gpu": "h100-sxm" if "H100 80GB HBM3" in segment["devices"][0]["name"] else segment["devices"][0]["name"],
        "gpu_memory_utilization": segment["deployment"].get("gpu_memory_utilization"),
        "max_model_len": segment["settings"]["max_model_len"],
        "rate": level["rate"],
        "concurrency": level["concurrency"],
        "input_len": round(level["input_tokens_per_request"]),
        "output_len": answer_lengths(level, load),
        "requests_per_client": "1e9",  # the windows open after the opening burst
        "temperature": load["extra_body"].get("temperature"),
        "top_p": load["extra_body"].get("top_p"),
        "warmup": level["warmup"]["outcome"],
        "seconds": sum(window["to_s"] - window["from_s"] for window in level["windows"]),
        "requests": level["requests"]["ok"],
        "mean_open_requests": level["mean_concurrency"],
        "tpot_ms": level["tpot_ms"]["mean"],
        "ttft_ms": level["ttft_ms"]["mean"],
        "output_tokens_per_s": level["output_tokens_per_s"],
        "power_w": energy["mean_power_w"],
        "j_per_token": energy["j_per_token"],
        "idle_power_w": energy["idle_power_w"],
        "power_capped_share": level["devices"][0]["power_capped_share"],
    }
    for latency in ("tpot", "ttft", "itl"):
        row |= {f"{latency}_{share}_ms": level[f"{latency}_ms"][share] for share in ("p50", "p99")}
    return {name: f"{value:.5g}" if isinstance(value, float) else value for name, value in row.items()}


def conversation_row_of(run: Any, level: Any) -> dict[str, Any]:
    segment = run["segments"][level["segment"]]
    load = segment["settings"]["method"]["load"]
    counted = {name: metric.get("increase") for name, metric in level["server_metrics"].items()}
    joules = level["conversations"]["j_per_turn_at_rate"]
    row = row_of(run, level)
    return (
        {name: row[name] for name in ("vllm_version", "model", "gpu", "gpu_memory_utilization", "max_model_len")}
        | {name: load[name] for name in ("turns", "think_time", "context_len", "input_len", "output_len")}
        | {name: row[name] for name in ("concurrency", "seconds", "requests", "tpot_ms", "ttft_ms", "j_per_token")}
        | {"j_per_turn": f"{joules['value']:.4g}", "j_per_turn_error": f"{joules['high'] - joules['value']:.2g}"}
        | {"cached_share": f"{level['cached_share']:.4f}"}
        | {f"vllm_{name}": round(counted[f"{name}_total"]) for name in CACHE_COUNTERS}
    )


def use_of(row: dict[str, Any]) -> str:
    """The shipped constants are fitted to closed loops of the dense model that do not move in waves."""
    out_of_step = row["concurrency"] == 1 or ":" in row["output_len"]
    return "fit" if row["model"] == "qwen2.5-7b" and out_of_step else "test"


def main(kind: str, folders: list[str]) -> None:
    rows: list[dict[str, Any]] = []
    for folder in folders:
        result = json.loads(subprocess.run([TOKWATT, "analyze", folder, "--json"], capture_output=True).stdout)
        make, wanted = (conversation_row_of, "served") if kind == "conversations" else (row_of, kind)
        rows += [make(result["run"], level) for level in result["levels"] if kind_of(level) == wanted]
    if kind == "served":
        rows = [{"use": use_of(row)} | row for row in rows]
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    table.writerows(rows)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
