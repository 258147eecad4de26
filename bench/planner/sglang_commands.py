"""Printed commands, given to the argument parser of the SGLang that is installed: sglang_commands.py TOKWATT RELEASE"""

import argparse
import contextlib
import io
import itertools
import json
import shlex
import subprocess
import sys
from collections.abc import Iterator

from sglang.srt.server_args import ServerArgs

MODELS = ("qwen3-32b", "qwen3.5-397b-a17b", "deepseek-r1", "gpt-oss-120b", "kimi-k2")
LAYOUTS = ("--tp 8", "--tp 8 --ep", "--tp 4 --dp 4", "--tp 8 --pp 2", "--dp 16 --tp 1 --ep", "--tp 2 --dp 8 --ep")
SETTINGS = (
    "--gpu b200",
    "--gpu b200 --weights nvfp4 --kv nvfp4 --no-enable-prefix-caching",
    "--gpu mi355x --weights fp8 --kv fp8 --mtp 2",
    "--gpu b300 --weights fp16 --kv mxfp4 --stream-interval 10 --api-server-count 2",
)


def commands(tokwatt: str, release: str) -> Iterator[str]:
    for model, layout, settings in itertools.product(MODELS, LAYOUTS, SETTINGS):
        flags = f"plan --json --engine sglang --engine-version {release} --model {model} {layout} {settings}"
        answer = subprocess.run([tokwatt, *flags.split()], capture_output=True, check=False).stdout
        yield from (step["command"] for step in json.loads(answer).get("launch", []))


def complaint_of(parser: argparse.ArgumentParser, command: str) -> str | None:
    words = shlex.split(command)
    said = io.StringIO()
    try:
        with contextlib.redirect_stderr(said):
            parser.parse_args(words[words.index("sglang.launch_server") + 1 :])
    except SystemExit:
        return said.getvalue().strip().rpartition("\n")[2]
    return None


def main(tokwatt: str, release: str) -> int:
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    printed = sorted(set(commands(tokwatt, release)))
    refused = {command: said for command in printed if (said := complaint_of(parser, command))}
    for command, said in refused.items():
        print(f"{command}\n  {said[:300]}")
    control = complaint_of(parser, printed[0] + " --max-num-seqs 8")
    print(f"SGLang {release}: {len(printed)} commands, {len(refused)} refused; a flag of vLLM's gives: {control}")
    return 1 if refused or not control else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
