"""Plans from the tokwatt that the first argument names, and their commands as the installed vLLM reads them."""

import contextlib
import io
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import paper_gpu
import vllm
from shapes import SHAPES
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser

TOKWATT = sys.argv[1]
BOX = paper_gpu.install()
PARSER = FlexibleArgumentParser()
ServeSubcommand().subparser_init(PARSER.add_subparsers(dest="subparser"))


class Refused(Exception):
    pass


def tokwatt(flags: str) -> Any:
    return json.loads(subprocess.run([TOKWATT, *flags.split(), "--json"], capture_output=True, check=False).stdout)


def plans(questions: Iterator[tuple[str, ...]]) -> list[Any]:
    """Those that tokwatt neither refuses nor doubts."""
    answers = (tokwatt("plan --model " + " ".join(question)) for question in questions)
    return [plan for plan in answers if "launch" in plan and "may_not_start" not in str(plan["warnings"])]


def parsed(command: str) -> Any:
    words = shlex.split(re.sub(r"NODE-\d+-ADDRESS", "127.0.0.1", command))
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            arguments = PARSER.parse_args(words[words.index("vllm") + 1 :])
        ServeSubcommand().validate(arguments)
    except (SystemExit, ValueError, TypeError) as error:
        raise Refused(complaint.getvalue().strip().rpartition("\n")[2] or error) from None
    # `vllm serve` checks this after parsing.
    if arguments.headless and arguments.api_server_count:
        raise Refused("--api-server-count with --headless")
    arguments.model = arguments.model_tag
    return arguments


def configured(command: str) -> Any:
    arguments = parsed(command)
    try:
        engine = AsyncEngineArgs.from_cli_args(arguments)
        return engine.create_engine_config(UsageContext.OPENAI_API_SERVER, arguments.headless)
    except (ValueError, AssertionError, NotImplementedError) as error:
        raise Refused(error) from None


@contextlib.contextmanager
def among_checkpoints() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, config in SHAPES.items():
            Path(name).mkdir()
            Path(name, "config.json").write_text(json.dumps(config))
        yield


def failures(check: Any, chosen: list[Any], name: str, quiet: bool = False) -> int:
    failed = 0
    for plan in chosen:
        try:
            check(plan)
        except Refused as error:
            failed += 1
            if not quiet:
                print(f"{plan['commands']['plan']}\n  {' '.join(str(error).split())[:300]}")
    commands = sum(len(plan["launch"]) for plan in chosen)
    print(f"vLLM {vllm.__version__}, {name}: {len(chosen)} plans of {commands} commands, {failed} refused", flush=True)
    return failed
