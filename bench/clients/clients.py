"""How to make each client offer one load to the paced server, and where it leaves its times to first token."""

import csv
import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
TOOLS = Path(os.environ["TOKWATT_TOOLS"])
MODEL = TOOLS / "small-model"  # the peers need a tokenizer to make prompts
INPUT_TOKENS = 128
ENVIRONMENT = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "VLLM_NO_USAGE_STATS": "1"}


@dataclass(frozen=True)
class Offer:
    port: int
    rate: float
    requests: int
    tokens: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@dataclass(frozen=True)
class Client:
    name: str
    program: Path
    flags: Callable[[Offer], str]
    ttfts_s: Callable[[Path], list[float]]
    """From the folder that it ran in: of its successes, in the order in which it sent them."""


def tokwatt_flags(offer: Offer) -> str:
    return f"""measure --url {offer.url} --rate {offer.rate} --burstiness inf --num-prompts {offer.requests}
        --input-len {INPUT_TOKENS} --output-len {offer.tokens} --sensor none --idle 0 --quiet --out run"""


def tokwatt_requests(folder: Path) -> list[dict[str, str]]:
    if not (folder / "capture").exists():
        subprocess.run([BUILD / "tokwatt", "export", "run", "--out", "capture"], cwd=folder, capture_output=True)
    with open(folder / "capture" / "requests.csv") as log:
        return [row for row in csv.DictReader(log) if row["outcome"] == "ok"]


def tokwatt_ttfts_s(folder: Path) -> list[float]:
    return [float(row["first_token_s"]) - float(row["arrival_s"]) for row in tokwatt_requests(folder)]


def vllm_flags(offer: Offer) -> str:
    return f"""bench serve --base-url {offer.url} --model paced --tokenizer {MODEL} --dataset-name random
        --request-rate {offer.rate} --burstiness inf --num-prompts {offer.requests} --random-input-len {INPUT_TOKENS}
        --random-output-len {offer.tokens} --disable-tqdm --save-result --save-detailed --result-filename result.json"""


def vllm_ttfts_s(folder: Path) -> list[float]:
    result = json.loads((folder / "result.json").read_text())
    requests = sorted(zip(result["start_times"], result["ttfts"], result["errors"], strict=True))
    return [ttft_s for _, ttft_s, error in requests if not error]


def aiperf_flags(offer: Offer) -> str:
    return f"""profile --url {offer.url} --model paced --tokenizer {MODEL} --endpoint-type completions --streaming
        --request-rate {offer.rate} --arrival-pattern constant --request-count {offer.requests} --isl {INPUT_TOKENS}
        --osl {offer.tokens} --use-server-token-count --no-gpu-telemetry --no-server-metrics --ui-type none
        --artifact-dir out"""


def aiperf_ttfts_s(folder: Path) -> list[float]:
    records = map(json.loads, (folder / "out" / "profile_export.jsonl").read_text().splitlines())
    successes = [record for record in records if not record.get("error")]
    successes.sort(key=lambda record: record["metadata"]["request_start_ns"])
    return [record["metrics"]["time_to_first_token"]["value"] / 1000 for record in successes]


def guidellm_flags(offer: Offer) -> str:
    return f"""run --backend kind=openai_http,target={offer.url},model=paced,request_format=/v1/completions
        --profile kind=constant,rate={offer.rate} --constraint kind=max_requests,count={offer.requests}
        --tokenizer kind=hf_auto,model={MODEL} --output kind=json,path=result.json --disable-console
        --data kind=synthetic_text,prompt_tokens={INPUT_TOKENS},output_tokens={offer.tokens}"""


def guidellm_ttfts_s(folder: Path) -> list[float]:
    (benchmark,) = json.loads((folder / "result.json").read_text())["benchmarks"]
    successes = sorted(benchmark["requests"]["successful"], key=lambda request: request["request_start_time"])
    return [request["time_to_first_token_ms"] / 1000 for request in successes]


TOKWATT = Client("tokwatt", BUILD / "tokwatt", tokwatt_flags, tokwatt_ttfts_s)
BARE_READER = Client(
    "bare reader",
    BUILD / "bench" / "bare_reader",
    lambda offer: f"{offer.port} {offer.rate} {offer.requests} {offer.tokens} 1",
    lambda folder: [float(line) for line in (folder / "output").read_text().split()],
)
VLLM = Client("vllm bench serve", TOOLS / "vllm" / "bin" / "vllm", vllm_flags, vllm_ttfts_s)
# vLLM's wheel also holds a rewrite of its client in Rust, which VLLM_USE_RUST_BENCH=1 would choose.
VLLM_RUST = next(TOOLS.glob("vllm/lib/*/site-packages/vllm/vllm-rs"), Path("vllm-rs"))
AIPERF = Client("AIPerf", TOOLS / "aiperf" / "bin" / "aiperf", aiperf_flags, aiperf_ttfts_s)
PEERS = [
    VLLM,
    Client("vllm-rs bench", VLLM_RUST, vllm_flags, vllm_ttfts_s),
    AIPERF,
    Client("GuideLLM", TOOLS / "guidellm" / "bin" / "guidellm", guidellm_flags, guidellm_ttfts_s),
]
