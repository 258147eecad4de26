"""Against llama.cpp's real server, with a tiny model of random weights."""

import contextlib
import re
import shlex
import subprocess
import time
import urllib.request

import pytest
from conftest import ROOT, TOOLS, free_port
from mock_server import BARE, warning_codes
from stand_ins import Driver
from test_tune_live import BRIEF, finished
from verdict import LATE


def read(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def counter(url, name):
    return float(re.search(rf"^llamacpp:{name} (\S+)", read(f"{url}/metrics"), re.M)[1])


def tokens_generated(url):
    return counter(url, "tokens_predicted_total")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("llama") / "tiny.gguf"
    subprocess.run([TOOLS / "gguf/bin/python", ROOT / "tests/llama/tiny_model.py", path], check=True)
    return path


@contextlib.contextmanager
def serving(model, *more):
    port = free_port()
    flags = f"--port {port} --parallel 4 --ctx-size 2048 --threads 1 --metrics --chat-template chatml --log-disable"
    with subprocess.Popen([TOOLS / "llama/bin/llama-server", "--model", model, *flags.split(), *more]) as server:
        for _ in range(1200):
            with contextlib.suppress(OSError):
                read(f"http://127.0.0.1:{port}/health")
                break
            time.sleep(0.1)
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url(model):
    with serving(model) as address:
        yield address


@pytest.mark.parametrize("api", ["completions", "chat"])
def test_the_token_count_equals_the_servers_own(tokwatt, url, api):
    before = tokens_generated(url)
    flags = ["--api", api, "--concurrency", 6, "--num-prompts", 24, "--input-len", 200, "--output-len", "uniform:10:60"]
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


@pytest.mark.parametrize("api", ["completions", "chat"])
def test_later_turns_hit_its_cache_by_as_much_as_it_counts_itself(tokwatt, url, api):
    def run(conversations):
        """The level, and the prompt tokens that the server's counter says it computed, the trial requests' too."""
        before = counter(url, "prompt_tokens_total")
        flags = ["--api", api, "--concurrency", 1, "--num-prompts", conversations, "--turns", 3, "--context-len", 150]
        lengths = ["--input-len", 80, "--output-len", 4]
        (level,) = tokwatt.json("measure", "--url", url, *flags, *lengths, *BARE, may_fail=LATE)["levels"]
        return level, counter(url, "prompt_tokens_total") - before

    def uncached_tokens(level):
        return (1 - level["cached_share"]) * level["input_tokens_per_request"] * level["requests"]["ok"]

    (few, few_computed), (many, many_computed) = run(1), run(21)
    first, second, third = many["conversations"]["by_turn"]
    assert first["cached_share"] < 0.15
    for turn, before in [(second, first), (third, second)]:
        # Its answers come to more tokens when they are sent back.
        assert 80 + 4 - 2 <= turn["input_tokens"] - before["input_tokens"] <= 80 + 5 * 4 + 2
        assert turn["cached_share"] * turn["input_tokens"] >= before["input_tokens"] - 2
    assert uncached_tokens(many) - uncached_tokens(few) == pytest.approx(many_computed - few_computed, rel=0.02)


def test_a_prompt_beyond_a_slots_context_is_refused(tokwatt, url):
    done = tokwatt.run("measure", "--url", url, "--rate", 1, "--input-len", 600, *BARE, status=2)
    assert "context length of 512" in done.stderr


def test_embeddings_have_their_length_and_what_it_cannot_serve_is_refused(tokwatt, model, url):
    flags = ["--rate", 30, "--num-prompts", 20, "--input-len", 200, *BARE]
    with serving(model, "--embeddings", "--pooling", "mean") as embedder:
        (level,) = tokwatt.json("measure", "--url", embedder, "--api", "embeddings", *flags, may_fail=LATE)["levels"]
        assert "Next: tokwatt measure" in tokwatt.run("doctor", "--url", embedder, "--api", "embeddings").stdout
    assert level["requests"] == {"ok": 20, "failed": 0, "empty": 0, "unfinished": 0}
    assert level["input_tokens_per_request"] == pytest.approx(200, abs=1)
    assert "embedding model" in tokwatt.run("measure", "--url", url, "--api", "embeddings", *flags, status=1).stderr
    assert "reads images" in tokwatt.run("measure", "--url", url, "--images", 1, *flags, status=2).stderr


def test_a_recorded_conversations_later_turn_is_found_in_its_cache(tokwatt, url):
    flags = ["--dataset-path", ROOT / "examples/workloads/sharegpt.json", "--concurrency", 1, "--num-prompts", 2]
    (level,) = tokwatt.json("measure", "--url", url, "--api", "chat", *flags, *BARE, may_fail=LATE)["levels"]
    first, second = (turn["cached_share"] * turn["input_tokens"] for turn in level["conversations"]["by_turn"])
    assert second > first + 20


def test_tune_starts_it_with_each_flag_and_records_the_one_that_it_refuses(tokwatt, model):
    port = free_port()
    flags = f"--port {port} --parallel 1 --ctx-size 2048 --threads 1 --log-disable"
    serve = shlex.join([str(TOOLS / "llama/bin/llama-server"), "--model", str(model), *flags.split()])
    search = ["--serve", serve, "--vary", "parallel=4,nonsense", "--url", f"127.0.0.1:{port}", *BRIEF[:-1], 1]
    load = ["--concurrency", 4, "--input-len", 16, "--output-len", 32, "--goodput", "ttft:20000"]
    driver = Driver(tokwatt.folder, "nvml")
    result = finished(tokwatt.start("tune", *search, *load, "--trials", 3, "--out", "run", "--json", env=driver.env))
    baseline, batched, refused = result["trials"]
    assert [trial["settings"]["parallel"] for trial in result["trials"]] == ["1", "4", "nonsense"]
    assert "exited with status" in refused["failure"]
    # With one slot, a request waits for three whole answers. With four it waits for none.
    waiting = [trial["level"]["ttft_ms"]["p50"] / trial["level"]["e2e_ms"]["p50"] for trial in (baseline, batched)]
    assert waiting[0] > 0.6 > waiting[1]
    with pytest.raises(OSError):
        read(f"http://127.0.0.1:{port}/health")
