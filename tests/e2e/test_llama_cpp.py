"""Against llama.cpp's real server, with a tiny model of random weights."""

import contextlib
import re
import socket
import subprocess
import time
import urllib.request

import pytest
from conftest import ROOT, TOOLS
from mock_server import BARE, warning_codes
from verdict import LATE


def read(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def tokens_generated(url):
    return float(re.search(r"^llamacpp:tokens_predicted_total (\S+)", read(f"{url}/metrics"), re.M)[1])


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    model = tmp_path_factory.mktemp("llama") / "tiny.gguf"
    subprocess.run([TOOLS / "gguf/bin/python", ROOT / "tests/llama/tiny_model.py", model], check=True)
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    flags = f"--port {port} --parallel 4 --ctx-size 2048 --threads 1 --metrics --chat-template chatml --log-disable"
    with subprocess.Popen([TOOLS / "llama/bin/llama-server", "--model", model, *flags.split()]) as server:
        for _ in range(1200):
            with contextlib.suppress(OSError):
                read(f"http://127.0.0.1:{port}/health")
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
        server.kill()


@pytest.mark.parametrize("api", ["completions", "chat"])
def test_the_token_count_equals_the_servers_own(tokwatt, url, api):
    before = tokens_generated(url)
    flags = ["--api", api, "--rate", 30, "--num-prompts", 24, "--input-len", 200, "--output-len", "uniform:10:60"]
    result = tokwatt.json("measure", "--url", f"{url}/v1", *flags, *BARE, may_fail=LATE)
    (level,) = result["levels"]
    assert level["requests"] == {"ok": 24, "failed": 0, "empty": 0, "unfinished": 0}
    trial_tokens = result["run"]["settings"]["trial_output_tokens"]
    assert level["output_tokens"] + trial_tokens == pytest.approx(tokens_generated(url) - before, abs=1e-6)
    assert level["input_tokens_per_request"] == pytest.approx(200, abs=1)
    assert result["run"]["server_version"].startswith("llama.cpp")
    assert not warning_codes(result) & {"tokens_from_chunks", "output_shorter_than_asked", "prompt_length_off"}


def test_only_a_deliberate_prefix_is_found_in_its_cache(tokwatt, url):
    def cached_share(*lengths):
        flags = ["--url", url, "--concurrency", 1, "--num-prompts", 10, "--output-len", 8, "--seed", 1, *lengths]
        return tokwatt.json("measure", *flags, *BARE, may_fail=LATE)["levels"][0]["cached_share"]

    assert cached_share("--input-len", 400) < 0.02
    assert cached_share("--input-len", 100, "--prefix-len", 300) == pytest.approx(0.9 * 0.75, abs=0.02)


def test_a_prompt_beyond_a_slots_context_is_refused(tokwatt, url):
    done = tokwatt.run("measure", "--url", url, "--rate", 1, "--input-len", 600, *BARE, status=2)
    assert "context length of 512" in done.stderr
