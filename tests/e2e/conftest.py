"""Fixtures for the tests that run the real binary."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from verdict import check_ending

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TOKWATT_BINARY", ROOT / "build" / "tokwatt"))
TOOLS = Path(os.environ.get("TOKWATT_TOOLS", Path.home() / ".cache" / "tokwatt"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return placeholder.getsockname()[1]


class Tokwatt:
    """Runs tokwatt in a scratch folder and checks its exit status."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(
            [BINARY, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"HF_HUB_OFFLINE": "1"} | (env or {}),  # no test may reach the hub
            text=True,
            **({"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options),
        )

    def run(self, *arguments, status=None, fails=(), may_fail=(), timeout=300, **options):
        """Expects one exit `status`, by default 0, or with --json a verdict.

        `fails` names the conditions that must fail, and `may_fail` those that a busy machine may fail in a live run.
        """
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)
        check_ending(done, status, fails, may_fail)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)


@pytest.fixture
def tokwatt(tmp_path):
    return Tokwatt(tmp_path)


@pytest.fixture
def simulator(tokwatt):
    """A running `tokwatt simulate`: its `url`, and the `sensor` value that reads its GPU."""
    with tokwatt.start("simulate", "--port", 0, "--duration", 600, "--json") as process:
        yield json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")
        process.terminate()
