"""Holds tokwatt's cached share against vLLM's own counters, with too few and too many conversations for its pool.

The server, scheduler and prefix cache are vLLM's. A stand-in on the CPU takes the model's steps, so the times are
not a GPU's. Writes a table of the levels to standard output.
"""

import bisect
import contextlib
import csv
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from clients import MODEL, TOKWATT, VLLM
from step import CLIENT_CPUS, SERVER_CPU, get, started

BLOCKS = 1024
BLOCK_TOKENS = 16
CONCURRENCIES = "8,16,24,32,48"
WORKLOAD = {"turns": 6, "think_time": "exponential:3", "context_len": 300, "input_len": 100, "output_len": 30}
COUNTERS = ["prefix_cache_hits_total", "prefix_cache_queries_total", "num_preemptions_total"]
TOLERANCE = 0.02
BENCH = Path(__file__).resolve().parents[1]
SERVER = f"""env VLLM_TARGET_DEVICE=cpu VLLM_HOST_IP=127.0.0.1 VLLM_LOGGING_LEVEL=ERROR
    PYTHONPATH={BENCH}/vllm:{BENCH}/clients
    {VLLM.program} serve {MODEL} --served-model-name small --worker-cls talking_stand_in.Worker
    --enforce-eager --max-model-len 2048 --block-size {BLOCK_TOKENS} --num-gpu-blocks-override {BLOCKS}
    --enable-prompt-tokens-details --disable-uvicorn-access-log"""
MEASURE = f"""{TOKWATT.program} measure --api chat --sensor none --concurrency {CONCURRENCIES} --warmup 5 --ramp 0
    --window 60 --windows 1 --seed 1 --wait-for-server 600 --json"""

Readings = list[tuple[float, list[float]]]


def measure(server: subprocess.Popen[bytes], port: int, folder: Path) -> tuple[Any, Readings]:
    """The result, and the counters as they were read beside it, by the wall clock."""
    flags = [word for name, value in WORKLOAD.items() for word in (f"--{name.replace('_', '-')}", value)]
    command = [*MEASURE.split(), *flags, "--url", f"http://127.0.0.1:{port}", "--out", folder / "run"]
    readings: Readings = []
    with (folder / "result.json").open("w") as result, started(command, CLIENT_CPUS, stdout=result) as client:
        while client.poll() is None:
            if server.poll() is not None:
                sys.exit("vLLM has stopped.")
            with contextlib.suppress(ConnectionError):
                page = get(port, "/metrics")
                values = [float(re.findall(rf"^vllm:{name}\S* (\S+)", page, re.M)[0]) for name in COUNTERS]
                readings.append((time.time(), values))
            time.sleep(0.2)
    return json.loads((folder / "result.json").read_text()), readings


def row_of(level: Any, run: Any, readings: Readings) -> dict[str, Any]:
    def counters_at(time_s: float) -> list[float]:
        return readings[bisect.bisect(readings, run["started_unix_s"] + time_s, key=lambda each: each[0]) - 1][1]

    (window,) = level["windows"]
    first, last = counters_at(window["from_s"]), counters_at(window["to_s"])
    hits, queries, preemptions = (after - before for before, after in zip(first, last, strict=True))
    return {
        "server": f"{run['server_version']} on a CPU stand-in",
        "pool_tokens": BLOCKS * BLOCK_TOKENS,
        **WORKLOAD,
        "concurrency": level["concurrency"],
        "valid": level["valid"],
        "requests": level["requests"]["ok"],
        "prompt_tokens": round(level["input_tokens_per_request"]),
        "e2e_ms": round(level["e2e_ms"]["mean"]),
        "preemptions": round(preemptions),
        "cached_share": round(level["cached_share"], 4),
        "vllm_cached_share": round(hits / queries, 4),
    }


def main() -> bool:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    command = [*SERVER.split(), "--host", "127.0.0.1", "--port", port]
    with started(command, [SERVER_CPU], stdout=sys.stderr) as server, tempfile.TemporaryDirectory() as folder:
        result, readings = measure(server, port, Path(folder))
    rows = [row_of(level, result["run"], readings) for level in result["levels"]]
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    table.writerows(rows)
    agree = all(abs(row["cached_share"] - row["vllm_cached_share"]) <= TOLERANCE for row in rows)
    evicted: bool = rows[-1]["vllm_cached_share"] < rows[0]["vllm_cached_share"] / 2
    return agree and evicted


sys.exit(not main())
