"""Gives the commands that tokwatt prints to the installed vLLM, with no GPU.

Every catalog model's commands go through vLLM's parser. Those for invented checkpoints also go through the building of
its configuration, where flags are held against each other and the model, and each box learns which ranks are its own.
"""

import contextlib
import itertools
import sys
from typing import Any

import vllm
from printed import BOX, Refused, among_checkpoints, configured, failures, parsed, plans, tokwatt
from shapes import SHAPES

GPUS = ["a100-sxm-80", "h100-sxm", "b200"]
OPTIONS = [
    "",
    "--weights fp8 --kv fp8",
    "--weights fp16",
    "--kv int8",
    "--kv int4",
    "--kv mxfp4",
    "--kv nvfp4",
    "--mtp 2",
]
LAYOUTS = ["--tp 1", "--tp 8", "--tp 2 --pp 2 --dp 2", "--tp 8 --pp 2", "--tp 16 --dp 2", "--tp 2 --dp 12"]
LAYOUTS += ["--tp 1 --dp 16 --ep", "--tp 16 --dp 2 --ep", "--gpus 1 --boxes 2 --dp 2 --nic connectx-7"]
# Each must be refused, or these checks see nothing.
CONTROLS = [
    "dense --kv-cache-dtype int8",
    "dense --tensor-parallel-size 16",
    "dense --max-model-len 65536",
    "gemma --dtype float16",
    "experts --data-parallel-size 16 --enable-expert-parallel",
]


def ranks_of(command: str) -> list[tuple[int, int]]:
    """The replica, and the rank in it, of each GPU that the command takes on its box."""
    parallel = configured(command).parallel_config
    replicas = range(parallel.data_parallel_rank, parallel.data_parallel_rank + parallel.data_parallel_size_local)
    first = parallel.node_rank_within_dp * parallel.local_world_size
    ranks = list(itertools.product(replicas, range(first, first + parallel.local_world_size)))
    if len(ranks) > BOX.gpus:
        raise Refused(f"it takes {len(ranks)} GPUs of a box of {BOX.gpus}")
    return ranks


def check_flags(plan: Any) -> None:
    for step in plan["launch"]:
        parsed(step["command"])


def check_configuration(plan: Any) -> None:
    layout = plan["deployment"]
    BOX.gpus = layout["gpus"]
    taken = sorted(rank for step in plan["launch"] for rank in ranks_of(step["command"]))
    one_server = itertools.product(range(layout["dp"] // layout["servers"]), range(layout["tp"] * layout["pp"]))
    if taken != sorted(list(one_server) * layout["servers"]):
        raise Refused(f"its boxes take the ranks {taken}")


def controls_let_through() -> int:
    BOX.gpus = 8
    passed = 0
    for control in CONTROLS:
        with contextlib.suppress(Refused):
            ranks_of(f"vllm serve ./{control}")
            passed += 1
            print(f"not refused: {control}")
    print(f"vLLM {vllm.__version__}, controls: {len(CONTROLS)} faulty commands, {len(CONTROLS) - passed} refused")
    return passed


def main() -> int:
    models = [model["id"] for model in tokwatt("catalog models")["models"]]
    by_layout = itertools.product(models, (f"--gpu {gpu}" for gpu in GPUS), LAYOUTS)
    by_option = itertools.product(models, ["--gpu b200 --tp 4"], OPTIONS)
    wrong = failures(check_flags, plans(itertools.chain(by_layout, by_option)), "parser")
    with among_checkpoints():
        invented = itertools.product((f"./{name}" for name in SHAPES), ["--gpu h200-sxm"], LAYOUTS + OPTIONS[1:])
        wrong += failures(check_configuration, plans(invented), "configuration")
        return wrong + controls_let_through()


sys.exit(main() > 0)
