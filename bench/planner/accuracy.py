"""The planner's error on public measurements, beside the calculator's and AIConfigurator's: accuracy.py TOKWATT"""

import csv
import json
import logging
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from aiconfigurator.cli.api import cli_estimate
from held_out import summary

Row = dict[str, str]
Errors = dict[tuple[int, str], float]  # modelled / measured - 1, by row and quantity

QUANTITIES = ("tpot_ms", "ttft_ms")
VLLM_VERSION = "0.24.0"  # of the kernel tables that AIConfigurator 0.12 ships for all of these GPUs
SYSTEMS = {
    "h100-sxm": "h100_sxm",
    "h200-sxm": "h200_sxm",
    "b200": "b200_sxm",
    "b300": "b300_sxm",
    "rtx-pro-6000-server": "rtx_pro_6000_server",
}
# By our model and weights: the nearest checkpoint that it ships, and the format to multiply in where that differs.
CHECKPOINTS: dict[tuple[str, str], tuple[str, str | None]] = {
    ("MiniMaxAI/MiniMax-M2.7", "fp8"): ("MiniMaxAI/MiniMax-M2.5", None),
    ("MiniMaxAI/MiniMax-M2.7", "nvfp4"): ("nvidia/MiniMax-M2.5-NVFP4", None),
    ("moonshotai/Kimi-K2.5", "int4"): ("moonshotai/Kimi-K2.5", None),
    ("nvidia/Kimi-K2.5-NVFP4", "nvfp4"): ("nvidia/Kimi-K2.5-NVFP4", None),
    ("openai/gpt-oss-120b", "mxfp4"): ("openai/gpt-oss-120b", None),
    ("openai/gpt-oss-20b", "mxfp4"): ("openai/gpt-oss-20b", None),
    ("meta-llama/Meta-Llama-3.1-8B", "bf16"): ("meta-llama/Meta-Llama-3.1-8B", None),
    ("meta-llama/Meta-Llama-3.1-8B", "fp8"): ("meta-llama/Meta-Llama-3.1-8B", "fp8"),
    ("meta-llama/Llama-3.1-70B-Instruct", "bf16"): ("meta-llama/Meta-Llama-3.1-70B", None),
    ("meta-llama/Llama-3.1-70B-Instruct", "fp8"): ("nvidia/Llama-3.1-70B-Instruct-FP8", None),
    ("meta-llama/Llama-3.1-70B-Instruct", "nvfp4"): ("nvidia/Llama-3.1-70B-Instruct-FP8", "nvfp4"),
    ("meta-llama/Meta-Llama-3.1-405B", "bf16"): ("meta-llama/Meta-Llama-3.1-405B", None),
    ("meta-llama/Meta-Llama-3.1-405B", "fp8"): ("meta-llama/Meta-Llama-3.1-405B", "fp8"),
    ("meta-llama/Llama-4-Scout-17B-16E-Instruct", "bf16"): ("meta-llama/Llama-4-Scout-17B-16E-Instruct", None),
    ("Qwen/Qwen3-32B", "bf16"): ("Qwen/Qwen3-32B", None),
    ("Qwen/Qwen3-30B-A3B", "bf16"): ("Qwen/Qwen3-30B-A3B", None),
    ("Qwen/Qwen3-235B-A22B", "bf16"): ("Qwen/Qwen3-235B-A22B", None),
    ("Qwen/Qwen3-235B-A22B", "fp8"): ("Qwen/Qwen3-235B-A22B-FP8", None),
    ("deepseek-ai/DeepSeek-V3", "fp8"): ("deepseek-ai/DeepSeek-V3", None),
}


def calibrate(tokwatt: str, *flags: str) -> Any:
    return json.loads(subprocess.run([tokwatt, "calibrate", "--json", *flags], check=True, capture_output=True).stdout)


def tokwatt_errors(rows: list[Row], calibration: Any, field: str) -> Errors:
    """The points of each quantity come in the order of the rows."""
    errors: Errors = {}
    for quantity in QUANTITIES:
        measured = [index for index, row in enumerate(rows) if row[quantity]]
        points = [
            each for each in calibration["points"] if each["quantity"] == quantity and each["source"] != "tokwatt"
        ]
        errors |= {(index, quantity): point[field] for index, point in zip(measured, points, strict=True)}
    return errors


def estimate(row: Row) -> Any:
    checkpoint, gemm_format = CHECKPOINTS[row["model"], row["weights"]]
    tp, dp = int(row["tp"]), int(row["dp"])
    experts = {"moe_tp_size": 1, "moe_ep_size": tp * dp} if row["ep"] else {"moe_tp_size": tp * dp, "moe_ep_size": 1}
    return cli_estimate(
        checkpoint,
        SYSTEMS[row["gpu"]],
        backend_name="vllm",
        backend_version=VLLM_VERSION,
        isl=int(row["input_len"]),
        osl=int(row["output_len"]),
        batch_size=max(round(int(row["concurrency"]) / dp), 1),
        tp_size=tp,
        pp_size=int(row["pp"]),
        attention_dp_size=dp,
        gemm_quant_mode=gemm_format,
        kvcache_quant_mode="fp8" if row["kv"] == "fp8" else None,
        **experts,
    )


def aiconfigurator_errors(rows: list[Row]) -> Errors:
    errors = {}
    declined: Counter[str] = Counter()
    for index, row in enumerate(rows):
        if row["gpu"] not in SYSTEMS or (row["model"], row["weights"]) not in CHECKPOINTS:
            declined["it ships no such GPU or model"] += 1
            continue
        try:
            result = estimate(row)
        except Exception as error:  # it has no common type for "no data" and "does not fit"
            declined["it finds too little memory" if str(error).startswith("OOM") else str(error)[:35]] += 1
            continue
        for quantity, value in zip(QUANTITIES, (result.tpot, result.ttft), strict=True):
            if row[quantity]:
                errors[index, quantity] = value / float(row[quantity]) - 1
    for reason, count in declined.most_common():
        print(f"AIConfigurator gave no estimate for {count} rows: {reason}")
    return errors


def main(tokwatt: str) -> None:
    logging.disable(logging.CRITICAL)
    with (Path(__file__).parents[2] / "data" / "calibration" / "serving.csv").open() as table:
        rows = list(csv.DictReader(table))
    theirs = aiconfigurator_errors(rows)
    fitted = calibrate(tokwatt)
    tools = {
        "group left out": tokwatt_errors(rows, fitted, "left_out_error"),
        "GPU left out": tokwatt_errors(rows, fitted, "gpu_left_out_error"),
        "reference": tokwatt_errors(rows, calibrate(tokwatt, "--constants", "reference", "--score"), "error"),
        "AIConfigurator": theirs,
    }
    print("\nAbsolute error in percent, median / 90th percentile, on the rows that AIConfigurator estimates\n")
    print(f"{'figure':<9}{'source':<14}{'rows':>5}" + "".join(f"{name:>16}" for name in tools))
    for quantity in QUANTITIES:
        shared = [key for key in theirs if key[1] == quantity]
        for source in ["all", *sorted({rows[index]["source"] for index, _ in shared})]:
            keys = [key for key in shared if source in ("all", rows[key[0]]["source"])]
            cells = "".join(f"{summary(errors[key] for key in keys):>16}" for errors in tools.values())
            print(f"{quantity:<9}{source:<14}{len(keys):>5}{cells}")


if __name__ == "__main__":
    main(sys.argv[1])
