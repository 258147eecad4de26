"""AIConfigurator's time per token for a row of data/calibration/pools.csv."""

import logging
from typing import Any

from aiconfigurator.cli.api import cli_estimate
from pool_rows import Row, clients_of_a_replica, pool_of

SYSTEMS = {"h100-sxm": "h100_sxm", "h200-sxm": "h200_sxm", "b200": "b200_sxm", "b300": "b300_sxm"}
SYSTEMS |= {"gb200": "gb200", "gb300": "gb300"}
# The nearest checkpoint that it ships, and the format to multiply in where that differs.
CHECKPOINTS = {
    ("deepseek-r1", "fp8"): ("deepseek-ai/DeepSeek-R1", None),
    ("deepseek-r1", "nvfp4"): ("nvidia/DeepSeek-V3.1-NVFP4", None),
    ("kimi-k2.5-nvfp4", "nvfp4"): ("nvidia/Kimi-K2.5-NVFP4", None),
    ("qwen3-32b", "nvfp4"): ("Qwen/Qwen3-32B", "nvfp4"),
}
ACCEPTANCE = 0.846  # the planner's own; AIConfigurator asks for one


def peer_tpot_ms(row: Row) -> float:
    """Raises whatever it raises where it has no estimate."""
    logging.disable(logging.CRITICAL)
    if row["gpu"] not in SYSTEMS:
        raise LookupError("it ships no such GPU")
    checkpoint, gemm_format = CHECKPOINTS[row["model"], row["weights"]]
    drafts = int(row["mtp"] or 0)
    options: dict[str, Any] = {}
    for role in ("prefill", "decode"):
        pool = pool_of(row[role])
        ranks = pool["tp"] * pool["dp"]
        batch = clients_of_a_replica(row) if role == "decode" else 1
        figures = {"tp_size": pool["tp"], "attention_dp_size": pool["dp"], "num_workers": pool["workers"]}
        figures |= {"moe_tp_size": 1 if pool["ep"] else ranks, "moe_ep_size": ranks if pool["ep"] else 1}
        options |= {f"{role}_{name}": value for name, value in (figures | {"batch_size": batch}).items()}
    result = cli_estimate(
        checkpoint,
        SYSTEMS[row["gpu"]],
        mode="disagg",
        backend_name=row["engine"],
        isl=int(row["input_len"]),
        osl=int(row["output_len"]),
        gemm_quant_mode=gemm_format,
        kvcache_quant_mode="fp8" if row["kv"] == "fp8" else None,
        nextn=drafts,
        nextn_accepted=sum(ACCEPTANCE**depth for depth in range(1, drafts + 1)) if drafts else None,
        **options,
    )
    return float(result.tpot)
