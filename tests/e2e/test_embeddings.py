"""--api embeddings, from the request to the report."""

import json

import pytest
from mock_server import BARE, Exchange, MockServer, warning_codes
from verdict import LATE

DEMO = ["measure", "--demo", "--api", "embeddings"]


def test_a_level_gives_joules_per_request_and_input_token_and_nothing_per_output_token(tokwatt):
    flags = ["--rate", "5,40", "--precision", "2%", "--goodput", "e2el:500", "--price-per-kwh", 0.36, "--seed", 1]
    level = tokwatt.json(*DEMO, *flags, "--out", "run")["levels"][1]
    energy = level["energy"]
    assert energy["j_per_request"] == pytest.approx(energy["mean_power_w"] / level["requests_per_s"])
    assert energy["j_per_input_token"] == pytest.approx(energy["j_per_request"] / 256)
    assert energy["j_per_request_at_rate"]["value"] == pytest.approx(256 * energy["j_per_input_token_at_rate"]["value"])
    assert energy["cost_per_million_tokens"] == pytest.approx(energy["j_per_input_token_at_rate"]["value"] / 10)
    assert "no_other_client" in {condition["name"] for condition in level["conditions"]}
    unknown = [level[name] for name in ("output_tokens", "output_tokens_per_s", "output_tokens_per_request")]
    unknown += [level[name]["p50"] for name in ("ttft_ms", "tpot_ms", "itl_ms")]
    unknown += [energy[name] for name in ("j_per_token", "j_per_token_at_rate", "j_per_token_above_idle")]
    unknown += [level["windows"][0]["output_tokens"], level["goodput"]["good_token_share"]]
    assert set(unknown) == {None}

    tokwatt.run("report", "run", "--markdown", "--out", "report.md")
    for shown in (tokwatt.run("analyze", "run", "-v").stdout, (tokwatt.folder / "report.md").read_text()):
        assert "J/request" in shown
        assert not [word for word in ("Output", "TTFT", "First token", "answer length") if word in shown]
    tokwatt.run("export", "run", "--out", "capture")
    assert tokwatt.json("analyze", "capture")["levels"][1]["energy"] == energy


@pytest.mark.parametrize("load", [["--rate", 20], ["--concurrency", 4]])
def test_a_short_levels_interval_holds_a_long_ones_joules(tokwatt, load):
    flags = [*DEMO, *load, "--input-len", "lognormal:300:200"]
    long = tokwatt.json(*flags, "--seed", 1)["levels"][0]
    truth = long["energy"]["j_per_request_at_rate"]["value"]
    assert truth == pytest.approx(long["energy"]["j_per_request"], rel=0.02)
    short = tokwatt.json(*flags, "--precision", "3%", "--seed", 2)["levels"][0]["energy"]["j_per_request_at_rate"]
    assert short["low"] < truth < short["high"]


def test_a_long_input_is_no_stall(tokwatt):
    flags = ["--concurrency", 1, "--input-len", 30000, "--prefix-len", 1, "--warmup", 200, "--window", 120, "--seed", 1]
    assert "brief_stall" not in warning_codes(tokwatt.json(*DEMO, *flags))


def test_diff_compares_joules_per_input_token(tokwatt):
    for run, gpu in (("a", "normal"), ("b", "capped")):
        tokwatt.run(*DEMO, "--concurrency", 16, "--precision", "2%", "--demo-gpu", gpu, "--seed", 1, "--out", run)
    comparisons = tokwatt.json("diff", "a", "b", "--fail-on", "never")["comparisons"]
    assert {one["metric"]: one["finding"] for one in comparisons}["e2e_p50_ms"] == "worse"
    assert [one["metric"] for one in comparisons] == ["j_per_input_token", "e2e_p50_ms"]


def test_a_server_without_usage_is_sent_only_what_embeddings_take(tokwatt, monkeypatch):
    bodies = []

    def embed(exchange):
        bodies.append(json.loads(exchange.rfile.read(int(exchange.headers["Content-Length"]))))
        exchange.reply(200 if exchange.path == "/v1/embeddings" else 404, {"data": [{"embedding": [0.5, -0.5]}]})

    monkeypatch.setattr(Exchange, "do_POST", embed)
    (tokwatt.folder / "texts.jsonl").write_text('{"input": ["a", "b"], "dimensions": 2}')
    with MockServer() as server:
        flags = ["--dataset-path", "texts.jsonl", "--verbatim", "--concurrency", 1, "--num-prompts", 3, *BARE]
        result = tokwatt.json("measure", "--url", f"{server.url}/v1/embeddings", *flags, may_fail=LATE)
    assert bodies[-1] == {"model": "mock", "dimensions": 2, "input": ["a", "b"]}
    assert result["levels"][0]["input_tokens_per_s"] is None
    assert "input_uncounted" in warning_codes(result)
