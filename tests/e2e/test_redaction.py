"""`bundle --redact`, for every kind of run. Whatever must not get out is spelt with the word "private"."""

import contextlib
import json
import shutil
import socket
import sqlite3

import pytest
from bundles import files_in, numbers_in
from conftest import BINARY, ROOT, free_port
from mock_server import MockServer, measure

H200 = ROOT / "examples" / "captures" / "h200-7b-20rps"
SHORT = ["--demo", "--seed", 1, "--warmup", 10, "--ramp", 5, "--window", 20, "--windows", 1, "--out", "run"]
CHAT = [{"role": role, "content": "private words"} for role in ("user", "assistant", "user", "assistant")]
STUDY = """\
name: private-study
study: compare
hypotheses: [private hope]
grid: {concurrencies: [4]}
measure: {warmup: none, window: 20, note: private note}
servers:
  - {name: first, command: [/private/serve]}
  - {name: private/second, command: [/private/serve], measure: {dataset-path: private.jsonl}}
"""
SEARCH = ["--vary", "max-num-seqs=64", "--rate", 5, "--goodput", "tpot:20", "--trials", 2, "--repeats", 2]
# The file that a run reads, its text, and the command.
KINDS = {
    "conversations": (
        "private.jsonl",
        json.dumps({"messages": CHAT, "tools": [{"type": "function", "function": {"name": "private_tool"}}]}),
        ["measure", "--api", "chat", "--dataset-path", "private.jsonl", "--concurrency", 4, "--think-time", 1, *SHORT],
    ),
    "trace": (
        "private.jsonl",
        "".join(
            json.dumps({"timestamp": 200 * at, "input_length": 64, "output_length": 30, "session_id": f"private-{at}"})
            + "\n"
            for at in range(200)
        ),
        ["measure", "--demo", "--seed", 1, "--trace", "private.jsonl", "--out", "run"],
    ),
    "watched": (
        "private.json",
        json.dumps({"tokwatt_workload": 1, "rate": 20, "input_len": "500", "output_len": "90", "prefix_len": 64}),
        ["measure", "--workload", "private.json", "--header", "X-Private=private", *SHORT],
    ),
    "study": (
        "private.jsonl",
        '{"prompt": "private words"}',
        ["study", "run", "p.yaml", "--demo", "--seed", 1, "--out", "run"],
    ),
    "tune": (
        "private.jsonl",
        '{"prompt": "private words"}',
        ["tune", *SEARCH, "--dataset-path", "private.jsonl", *SHORT],
    ),
}


def all_bytes(tokwatt, source, *flags):
    tokwatt.run("bundle", source, "--out", "out.zip", *flags)
    tokwatt.run("verify", "out.zip")
    return b"".join(name.encode() + data for name, data in files_in(tokwatt.folder / "out.zip").items()).lower()


def redacted_result(tokwatt):
    return json.loads(files_in(tokwatt.folder / "out.zip")["runs/run-1/result.json"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_and_its_export_lose_their_secrets_and_no_figure(tokwatt, kind):
    file, text, command = KINDS[kind]
    (tokwatt.folder / file).write_text(text)
    (tokwatt.folder / "p.yaml").write_text(STUDY)
    tokwatt.run(*command, "--note", "private note")
    tokwatt.run("export", "run", "--out", "export")
    assert b"private" in all_bytes(tokwatt, "run")
    whole = json.loads(files_in(tokwatt.folder / "out.zip")["runs/run/result.json"])
    for source in ("run", "export"):
        held = all_bytes(tokwatt, source, "--redact")
        assert b"private" not in held and b"/tmp/" not in held
        assert f'"{socket.gethostname()}"'.lower().encode() not in held
        assert numbers_in(redacted_result(tokwatt)["levels"]) == numbers_in(whole["levels"])


@pytest.mark.parametrize(
    ("model", "kept"),
    [
        ("Qwen/Qwen2.5-7B-Instruct", True),
        ("llama3.1:8b", True),
        ("./private", False),
        ("private.example:5000/model", False),
        ("s3://private/model", False),
        ("private.safetensors", False),
        ("tuned-0a1b2c3d-0000-1111-2222-333344445555", False),
    ],
)
def test_a_model_keeps_its_name_but_not_its_place(tokwatt, model, kept):
    with MockServer(models=[{"id": model}]) as server:
        measure(tokwatt, server, "--model", model, "--out", "run")
    assert (model.lower().encode() in all_bytes(tokwatt, "run", "--redact")) == kept


def test_a_searched_file_is_not_named_by_a_trials_label(tokwatt):
    search = ["--vary", "chat-template=private.jinja", "--concurrency", 2, "--output-len", 8, "--goodput", "ttft:5000"]
    port = free_port()
    (tokwatt.folder / "serve").write_text(f'#!/bin/sh\nexec "{BINARY}" simulate --port {port} --duration 600\n')
    (tokwatt.folder / "serve").chmod(0o755)
    site = ["--serve", "./serve --host private-host", "--url", f"127.0.0.1:{port}"]
    site += ["--sensor", f"dcgm:http://127.0.0.1:{port}/gpu/metrics"]
    brief = ["--idle", 0, "--warmup", "none", "--ramp", 0.3, "--window", 1.2, "--repeats", 2, "--out", "run"]
    with tokwatt.start("tune", *site, *search, *brief) as process:
        process.communicate(timeout=200)
    assert b"screen --chat-template private.jinja" in all_bytes(tokwatt, "run")
    held = all_bytes(tokwatt, "run", "--redact")
    assert b"private" not in held and b"127.0.0.1" not in held


def test_redacting_leaves_no_host_path_uuid_or_prompt(tokwatt):
    def answer(exchange):
        exchange.reply(400, {"error": exchange.prompt}) if exchange.number == 3 else exchange.answer_well()

    private = tokwatt.folder / "private-folder"
    private.mkdir()
    (private / "prompts.jsonl").write_text(json.dumps({"prompt": "private-prompt", "private-field": 1}) + "\n")
    (private / "catalog.json").write_text((ROOT / "examples" / "catalog.json").read_text())
    with MockServer(answer, models=[{"id": "/private-models/weights"}]) as server:
        flags = ["--dataset-path", private / "prompts.jsonl", "--note", "private-note", "--out", "private-name"]
        flags += ["--extra-body", '{"stop": ["private-stop"], "user": "private-user", "top_k": 5}']
        flags += ["--deployment", f"model=qwen3-32b,gpu=h100-sxm,catalog={private / 'catalog.json'}"]
        measure(tokwatt, server, *flags, count=8, status=3)
    database = tokwatt.folder / "private-name" / "run.sqlite"
    with contextlib.closing(sqlite3.connect(database)) as opened:
        opened.executescript(
            f"pragma secure_delete = off; create table old as select '{'private-page' * 2000}'; drop table old"
        )
    assert all(word in database.read_bytes() for word in (b"private-page", b"private-prompt", b"127.0.0.1"))

    capture = shutil.copytree(H200, tokwatt.folder / "private-capture")
    header, *rows = (capture / "telemetry.csv").read_text().splitlines()
    uuid = "GPU-0a1b2c3d-0000-1111-2222-333344445555"
    lines = [f"{header},uuid,hostname", *(f"{row},{uuid},private-host" for row in rows), ""]
    (capture / "telemetry.csv").write_text("\n".join(lines))

    secrets = [b"private", b"127.0.0.1", uuid.encode(), bytes(tokwatt.folder), f'"{socket.gethostname()}"'.encode()]

    def leaked(*flags):
        tokwatt.run("bundle", "private-name", capture, "--out", "out.zip", *flags)
        tokwatt.run("verify", "out.zip")
        held = b"".join(name.encode() + data for name, data in files_in(tokwatt.folder / "out.zip").items())
        assert b"private-page" not in held
        return [secret for secret in secrets if secret in held]

    assert leaked() == secrets
    assert leaked("--redact") == []
    settings = json.loads(files_in(tokwatt.folder / "out.zip")["runs/run-1/result.json"])["run"]["settings"]
    assert settings["method"]["load"]["extra_body"] == {"stop": "(redacted)", "user": "(redacted)", "top_k": 5}
