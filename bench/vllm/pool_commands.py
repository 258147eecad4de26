"""Gives the commands of separate pools to the installed vLLM, and the routers' to their own parsers, with no GPU."""

import argparse
import importlib
import itertools
import shlex
import sys
from typing import Any

from printed import BOX, Refused, among_checkpoints, configured, failures, plans

POOLS = [
    "./dense --prefill workers=3,tp=2 --decode workers=2,tp=4",
    "./dense --prefill tp=1 --decode tp=1 --kv fp8",
    "./experts --prefill workers=2,tp=4 --decode workers=1,dp=16,ep",
    "./experts --prefill dp=16,ep --decode workers=2,dp=4,ep",
]
GPUS = ["--gpu h200-sxm", "--gpu gb200"]


def check_router(plan: Any) -> None:
    words = shlex.split(plan["launch"][-1]["command"])
    package = "vllm_router" if words[0] == "vllm-router" else "sglang_router"
    arguments = importlib.import_module(f"{package}.router_args").RouterArgs
    parser = argparse.ArgumentParser()
    arguments.add_cli_args(parser)
    flags = list(itertools.dropwhile(lambda word: not word.startswith("--"), words))
    router = arguments.from_cli_args(parser.parse_args(flags))
    counts = [plan["pools"][role]["workers"] for role in ("prefill", "decode")]
    if [len(router.prefill_urls), len(router.decode_urls)] != counts:
        raise Refused(f"the router has {router.prefill_urls} and {router.decode_urls}")


def check_workers(plan: Any) -> None:
    BOX.gpus = 4 if plan["deployment"]["gpu"] == "gb200" else 8
    taken = {"kv_producer": 0, "kv_consumer": 0}
    for step in plan["launch"][:-1]:
        config = configured(step["command"])
        parallel = config.parallel_config
        taken[config.kv_transfer_config.kv_role] += parallel.data_parallel_size_local * parallel.local_world_size
    if list(taken.values()) != [plan["pools"][role]["gpus"] for role in ("prefill", "decode")]:
        raise Refused(f"its workers take the GPUs {taken}")


def main() -> int:
    with among_checkpoints():
        of_vllm = plans(itertools.product(POOLS, GPUS))
        of_sglang = plans(itertools.product(POOLS, GPUS, ["--engine sglang"]))
        unplanned = 2 * len(POOLS) * len(GPUS) - len(of_vllm + of_sglang)
        print(f"{unplanned} pools were not planned")
        return (
            unplanned
            + failures(check_workers, of_vllm, "pools")
            + failures(check_router, of_vllm + of_sglang, "routers")
        )


sys.exit(main() > 0)
