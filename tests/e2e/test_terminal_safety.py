"""Text from a server, a sensor or a file can neither steer the terminal nor begin a line of its own."""

import json
import re
import subprocess

import pytest
from conftest import BINARY, ROOT
from mock_server import BARE, DONE, MockServer, event
from stand_ins import exporter

POISON = "x\x1b[2J\x9b2J\x9d0;title\x9c\N{RIGHT-TO-LEFT OVERRIDE}\x07\r\nFORGED"
STEERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|^FORGED", re.MULTILINE)
NAMES = {
    "model",
    "url",
    "host",
    "note",
    "name",
    "label",
    "driver",
    "server_name",
    "server_version",
    "message",
    "engine",
}


def printed(tokwatt, *arguments):
    """Whatever the exit status, which other tests pin. Strict UTF-8, so a stray byte fails too."""
    done = subprocess.run([BINARY, *map(str, arguments)], cwd=tokwatt.folder, capture_output=True, timeout=120)
    text = (done.stdout + done.stderr).decode()
    assert not STEERS.search(text), ascii(text)
    return text


def poisoned(value, key=None):
    if isinstance(value, dict):
        return {name: inner if name.startswith("settings") else poisoned(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [poisoned(inner) for inner in value]
    return POISON if key in NAMES else value


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
def test_a_servers_names_and_errors(tokwatt, form):
    def listing(exchange):
        exchange.reply(200, {"data": [{"id": POISON, "owned_by": "vllm"}], "version": POISON})

    def answer(exchange):
        exchange.stream([event(error={"message": POISON}) if exchange.number else b"data: \x9b\xff FORGED\n\n", DONE])

    with MockServer(answer, listing=listing) as server:
        load = ["--url", server.url, "--concurrency", 1, "--num-prompts", 2, "--output-len", 8, "--out", "run"]
        assert "FORGED" in printed(tokwatt, "measure", *load, *BARE[:-1], *form)
        assert "FORGED" in printed(tokwatt, "doctor", "--url", server.url, "--sensor", "none", *form)
    assert "FORGED" in printed(tokwatt, "analyze", "run", *form)
    assert tokwatt.json("analyze", "run", status=3)["run"]["model"] == POISON


def test_a_sensors_names(tokwatt):
    with exporter(POISON.replace("\n", "\\n"), {0: 100}, 1) as address:
        assert "FORGED" in printed(tokwatt, "doctor", "--sensor", f"dcgm:{address}", "--watch", 0.1)


def test_the_names_in_a_stored_run(tokwatt):
    tokwatt.run("export", ROOT / "tests" / "recording" / "format-2", "--out", "run")
    file = tokwatt.folder / "run" / "capture.json"
    file.write_text(json.dumps(poisoned(json.loads(file.read_text()) | {"events": [{"message": "", "code": "c"}]})))
    for command in ("analyze run", "analyze run --gpu 7", "diff run run", "study thermal run", "study window run"):
        assert "FORGED" in printed(tokwatt, *command.split())
        printed(tokwatt, *command.split(), "--json")


def test_the_names_in_a_log_and_in_constants(tokwatt):
    (tokwatt.folder / "requests.csv").write_text("arrival_s,done_s,output_tokens\n0,9,10\n")
    (tokwatt.folder / "telemetry.csv").write_bytes(f'time_s,power_w\n0,"{POISON}'.encode() + b'\x9b"\n')
    assert "FORGED" in printed(tokwatt, "analyze", ".")

    constants = json.loads((ROOT / "tests" / "release" / "constants.json").read_text())
    (tokwatt.folder / "own.json").write_text(json.dumps(constants | {"name": POISON, "engine": POISON}))
    for command in ("plan", "compare"):
        flags = ["--model", "qwen3-32b", "--gpu", "h200-sxm", "--constants", "own.json"]
        assert "FORGED" in printed(tokwatt, command, *flags)
