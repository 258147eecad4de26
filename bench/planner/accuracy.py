"""The planner's error on public measurements, beside the calculator's and AIConfigurator's: accuracy.py TOKWATT"""

import json
import logging
import subprocess
import sys
from collections import Counter
from typing import Any

from aiconfigurator.cli.api import cli_estimate
from held_out import share_in_band, summary, table_of

Row = dict[str, str]
Errors = dict[tuple[int, str], float]  # modelled / measured - 1, by row and quantity

QUANTITIES = ("tpot_ms", "ttft_ms")
# Of the kernel tables that AIConfigurator 0.12 ships for all of these GPUs.
VERSIONS = {"vllm": "0.24.0", "sglang": "0.5.14", "trtllm": "1.3.0rc20"}
ACCEPTANCE = 0.846  # of a drafted token, which it must be told: tokwatt's own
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
    ("deepseek-r1", "fp8"): ("deepseek-ai/DeepSeek-R1", None),
    ("deepseek-r1", "nvfp4"): ("nvidia/DeepSeek-V3.1-NVFP4", None),
    ("gpt-oss-120b", "mxfp4"): ("openai/gpt-oss-120b", None),
    ("kimi-k2.5-nvfp4", "nvfp4"): ("nvidia/Kimi-K2.5-NVFP4", None),
    ("llama-3.1-8b", ""): ("meta-llama/Meta-Llama-3.1-8B", None),
    ("llama-3.1-8b", "fp8"): ("meta-llama/Meta-Llama-3.1-8B", "fp8"),
    ("llama-3.3-70b", "fp8"): ("nvidia/Llama-3.1-70B-Instruct-FP8", None),
    ("llama-3.3-70b", "nvfp4"): ("nvidia/Llama-3.1-70B-Instruct-FP8", "nvfp4"),
    ("qwen3-32b", ""): ("Qwen/Qwen3-32B", None),
    ("qwen3-32b", "fp8"): ("Qwen/Qwen3-32B-FP8-Static-PerTensor", None),
    ("qwen3-235b-a22b", "fp8"): ("Qwen/Qwen3-235B-A22B-FP8", None),
    ("qwen3.5-397b-a17b", "bf16"): ("Qwen/Qwen3.5-397B-A17B", None),
    ("qwen3.5-397b-a17b", "fp8"): ("Qwen/Qwen3.5-397B-A17B", "fp8_block"),
    ("qwen3.5-397b-a17b", "nvfp4"): ("nvidia/Qwen3.5-397B-A17B-NVFP4", None),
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
    engine, drafts = row.get("engine", "vllm"), int(row.get("mtp") or 0)
    return cli_estimate(
        checkpoint,
        SYSTEMS[row["gpu"]],
        backend_name=engine,
        backend_version=VERSIONS[engine],
        isl=int(row["input_len"]),
        osl=int(row["output_len"]),
        batch_size=max(round(int(row["concurrency"]) / dp), 1),
        tp_size=tp,
        pp_size=int(row.get("pp", 1)),
        attention_dp_size=dp,
        gemm_quant_mode=gemm_format,
        moe_quant_mode=gemm_format if gemm_format == "fp8_block" else None,
        nextn=drafts,
        nextn_accepted=sum(ACCEPTANCE**depth for depth in range(1, drafts + 1)) if drafts else None,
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


def print_shared(rows: list[Row], ours: dict[str, Errors]) -> None:
    theirs = aiconfigurator_errors(rows)
    if not theirs:
        return
    tools = ours | {"AIConfigurator": theirs}
    print("On the rows that AIConfigurator estimates")
    print(f"{'figure':<9}{'source':<14}{'rows':>5}" + "".join(f"{name:>16}" for name in tools))
    for quantity in QUANTITIES:
        shared = [key for key in theirs if key[1] == quantity]
        for source in ["all", *sorted({rows[index]["source"] for index, _ in shared})]:
            keys = [key for key in shared if source in ("all", rows[key[0]]["source"])]
            cells = "".join(f"{summary(errors[key] for key in keys):>16}" for errors in tools.values())
            print(f"{quantity:<9}{source:<14}{len(keys):>5}{cells}")


def left_out_errors(rows: list[Row], calibration: Any) -> dict[str, Errors]:
    return {
        "group left out": tokwatt_errors(rows, calibration, "left_out_error"),
        "GPU left out": tokwatt_errors(rows, calibration, "gpu_left_out_error"),
    }


def print_software(fitted: Any) -> None:
    """Other engines, and AMD's GPUs."""
    table = table_of("engines.csv")
    by_engine: dict[str, list[float]] = {}
    for software, own in fitted["software"].items():
        engine, _, vendor = software.split()
        rows = [row for row in table if row["engine"] == engine and row["gpu"].startswith("mi") == (vendor == "amd")]
        print(f"\n{software}, group left out")
        for quantity in (*QUANTITIES, "j_per_token"):
            points = [point for point in own["points"] if point["quantity"] == quantity]
            groups = len({point["group"] for point in points})
            if points:
                held = f"{100 * share_in_band(points):.0f} % in band" if groups > 1 else ""
                errors = summary(point["left_out_error"] for point in points)
                print(f"{quantity}: {len(points)} rows in {groups} groups, {errors}; {held}")
        ours = left_out_errors(rows, own)
        tpot = {index: error for (index, quantity), error in ours["group left out"].items() if quantity == "tpot_ms"}
        by_engine.setdefault(engine, []).extend(tpot.values())
        by_engine.setdefault("MTP", []).extend(error for index, error in tpot.items() if rows[index]["mtp"])
        print_shared(rows, ours)
    for name in ("sglang", "MTP"):
        print(f"{name} on all GPUs, tpot_ms: {len(by_engine[name])} rows, {summary(by_engine[name])}")


def main(tokwatt: str) -> None:
    logging.disable(logging.CRITICAL)
    fitted = calibrate(tokwatt)
    print("Absolute error in percent, median / 90th percentile")
    print_software(fitted)
    print("\nvllm on nvidia")
    rows = table_of("serving.csv")
    reference = tokwatt_errors(rows, calibrate(tokwatt, "--constants", "reference", "--score"), "error")
    print_shared(rows, left_out_errors(rows, fitted) | {"reference": reference})


if __name__ == "__main__":
    main(sys.argv[1])
