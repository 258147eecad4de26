"""What reaches the server for each kind of workload, and vllm bench serve's flags and result file."""

import json
import os

import pytest
from mock_server import BARE, DONE, MockServer, due_times, measure, text
from verdict import LATE


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


def sent(server, field):
    return [request["body"][field] for request in server.requests]


def test_prompts_have_their_length_and_are_new_in_every_level_and_run(tokwatt, server):
    for _ in range(2):
        result = measure(tokwatt, server, "--concurrency", "2,4", "--input-len", 100, "--seed", 1, count=10)
        assert [level["input_tokens_per_request"] for level in result["levels"]] == [100, 100]
    assert len({prompt.split()[0] for prompt in sent(server, "prompt")}) == 40


def test_threads_split_one_schedule(tokwatt, server):
    for threads in (1, 3):
        flags = ["--rate", 100, "--seed", 7, "--output-len", "uniform:5:50", "--threads", threads]
        measure(tokwatt, server, *flags, "--out", f"run{threads}", count=30)
    assert due_times(tokwatt, "run1") == pytest.approx(due_times(tokwatt, "run3"))
    lengths = sent(server, "max_tokens")
    assert sorted(lengths[:30]) == sorted(lengths[30:])
    assert len(set(lengths)) > 10


def test_a_shared_prefix_shows_in_the_cached_share(tokwatt):
    def answer(exchange):
        earlier = [request["prompt"] for request in exchange.server.requests[: exchange.number]]
        cached = max((os.path.commonprefix([exchange.prompt, other]).count(" ") for other in earlier), default=0)
        exchange.stream([text() * 8, exchange.usage(prompt_tokens_details={"cached_tokens": cached}), DONE])

    with MockServer(answer) as server:
        lengths = ["--prefix-len", 300, "--input-len", 100, "--output-len", 8]
        (level,) = measure(tokwatt, server, "--concurrency", 1, *lengths, count=10)["levels"]
    assert level["cached_share"] == pytest.approx(0.9 * 299 / 400)


def test_sharegpt_questions_are_sent_with_their_answers_lengths(tokwatt, server):
    turns = [{"from": "human", "value": 'Why is "the sky" blue?\nSay é.'}, {"from": "gpt", "value": "word " * 40}]
    (tokwatt.folder / "talks.json").write_text(json.dumps([{"conversations": turns}], indent=2), encoding="utf-16")
    measure(tokwatt, server, "--dataset-name", "sharegpt", "--dataset-path", "talks.json")
    assert {prompt.split(" ", 1)[1] for prompt in sent(server, "prompt")} == {turns[0]["value"]}
    assert len(set(sent(server, "prompt"))) == 4
    assert all(25 <= tokens <= 55 for tokens in sent(server, "max_tokens"))


def test_jsonl_conversations_go_verbatim_with_extra_fields(tokwatt, server):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    (tokwatt.folder / "own.jsonl").write_text(json.dumps({"messages": messages, "output_tokens": 9}) + "\n")
    flags = ["--dataset-path", "own.jsonl", "--verbatim", "--extra-body", '{"seed": 3, "ignore_eos": null}']
    assert "--api chat" in tokwatt.run("measure", "--url", server.url, "--rate", 1, *BARE, *flags, status=2).stderr
    measure(tokwatt, server, *flags, "--api", "chat", "--max-completion-tokens", "--running-usage", count=1)
    assert server.requests[0]["body"] == {
        "model": "mock",
        "stream": True,
        "stream_options": {"include_usage": True, "continuous_usage_stats": True},
        "seed": 3,
        "max_completion_tokens": 9,
        "messages": messages,
    }


def test_a_trace_is_replayed_at_its_times(tokwatt, server):
    rows = ["Timestamp;Model;Request tokens;Response tokens", "100;a;20;5", "101;a;30;0", "102,5;a;40;6", "110;a;50;7"]
    (tokwatt.folder / "trace.csv").write_bytes("\r\n".join(rows).encode("utf-8-sig") + b"\r\n")
    result = measure(tokwatt, server, "--trace", "trace.csv", "--trace-speed", 10, "--out", "run", count=None)
    assert due_times(tokwatt, "run") == pytest.approx([0, 0.25, 1])
    assert sorted(sent(server, "max_tokens")) == [5, 6, 7]
    assert result["levels"][0]["input_tokens_per_request"] == pytest.approx(110 / 3)
    assert any("1 of the 4" in warning["message"] for warning in result["warnings"])


def test_a_vllm_bench_serve_command_line_gives_its_result_file(tokwatt, server):
    flags = f"""--backend openai-chat --endpoint /v1/chat/completions --host 127.0.0.1 --port {server.server_port}
        --model org/weights --served-model-name mock --tokenizer org/weights --dataset-name random --ignore-eos
        --random-input-len 64 --random-output-len 20 --random-range-ratio 0.5 --request-rate 50 --burstiness 0.5
        --max-concurrency 8 --num-prompts 20 --seed 0 --goodput ttft:60000 --percentile-metrics ttft,itl,e2el
        --metric-percentiles 50,99.9 --save-result --save-detailed --result-dir out --metadata tp=2""".split()
    (level,) = tokwatt.json("measure", *flags, *BARE, may_fail=LATE)["levels"]
    (path,) = (tokwatt.folder / "out").glob("openai-chat-50.0qps-concurrency8-weights-*.json")
    saved = json.loads(path.read_text())
    assert (saved["completed"], saved["failed"], saved["request_rate"], saved["tp"]) == (20, 0, 50, "2")
    assert saved["total_output_tokens"] == sum(saved["output_lens"]) == sum(sent(server, "max_tokens"))
    assert saved["output_throughput"] == pytest.approx(saved["total_output_tokens"] / saved["duration"])
    assert saved["max_output_tokens_per_s"] >= saved["output_throughput"]
    assert saved["request_goodput"] == saved["request_throughput"]
    assert saved["median_ttft_ms"] == saved["p50_ttft_ms"] == pytest.approx(level["ttft_ms"]["p50"], abs=0.01)
    assert 1000 * sum(saved["latencies"]) / 20 == pytest.approx(saved["mean_e2el_ms"])
    assert "p99.9_e2el_ms" in saved
    assert "mean_tpot_ms" not in saved
    assert 32 <= min(saved["input_lens"]) < max(saved["input_lens"]) <= 96

    for _ in range(2):
        measure(tokwatt, server, "--concurrency", "1,2", "--append-result", "--result-filename", "all.json")
    lines = (tokwatt.folder / "all.json").read_text().splitlines()
    assert [json.loads(line)["max_concurrency"] for line in lines] == [1, 2, 1, 2]


def test_the_result_file_of_an_overloaded_level_gives_what_was_served(tokwatt):
    flags = ["--demo", "--rate", 80, "--warmup", "none", "--ramp", 10, "--window", 20, "--windows", 1, "--seed", 1]
    (level,) = tokwatt.json("measure", *flags, "--save-result", "--result-filename", "saved.json", status=3)["levels"]
    saved = json.loads((tokwatt.folder / "saved.json").read_text())
    assert saved["output_throughput"] == pytest.approx(level["output_tokens_per_s"], rel=0.1)
    assert saved["request_throughput"] < 60
    assert (saved["valid"], saved["simulated"], saved["j_per_token"]) == (False, True, level["energy"]["j_per_token"])


@pytest.mark.parametrize(
    "flags",
    [
        ["--input-len", "normal:5"],
        ["--burstiness", "0"],
        ["--header", "X-A=1\r\nX-B: 2"],
        ["--extra-body", "[1]"],
        ["--extra-body", '{"stream": false}'],
        ["--dataset-name", "sharegpt"],
        ["--api", "speech"],
        ["--output-len", "9", "--api", "embeddings"],
        ["--goodput", "ttft:9", "--api", "embeddings"],
        ["--images", "1", "--api", "completions"],
        ["--image-size", "640"],
        ["--image-size", "640x0"],
        ["--trace-time-unit", "s"],
        ["--metric-percentiles", "101"],
        ["--ramp-up-strategy", "linear"],
    ],
)
def test_a_bad_flag_is_named_before_any_request(tokwatt, server, flags):
    assert flags[0] in tokwatt.run("measure", "--url", server.url, "--rate", 1, *BARE, *flags, status=2).stderr
    assert not server.requests
