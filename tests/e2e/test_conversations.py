"""What a conversation sends, and where its figures show."""

import csv
import time
from itertools import pairwise

import pytest
from mock_server import DONE, MockServer, delta, measure, text, warning_codes

DEMO = ["measure", "--demo", "--turns", 4, "--think-time", "exponential:3", "--context-len", 2000, "--input-len", 64]
DEMO += ["--output-len", 32, "--warmup", 30, "--window", 120, "--windows", 1, "--seed", 1, "--quiet"]


def numbered_answer(exchange):
    """Words that say which request they answer, with text that JSON must escape."""
    words = [f' "é{exchange.number}\\\n'] + [" a"] * (exchange.max_tokens - 1)
    chunks = [delta(content=word) if "messages" in exchange.body else text(word) for word in words]
    exchange.server.requests[exchange.number] |= {"answer": "".join(words), "time_s": time.monotonic()}
    exchange.stream([*chunks, exchange.usage() + DONE])


def test_a_chat_turn_sends_the_servers_own_answers_back_after_thinking(tokwatt):
    with MockServer(numbered_answer) as server:
        flags = ["--api", "chat", "--concurrency", 1, "--turns", 3, "--think-time", 0.2, "--output-len", 8]
        (level,) = measure(tokwatt, server, *flags, count=2)["levels"]
    assert [len(request["body"]["messages"]) for request in server.requests] == [1, 3, 5] * 2
    for before, after in pairwise(server.requests[:3]):
        *history, answer, question = after["body"]["messages"]
        assert history == before["body"]["messages"]
        assert answer == {"role": "assistant", "content": before["answer"]}
        assert question["role"] == "user" and question not in history
        assert after["time_s"] - before["time_s"] >= 0.2
    assert (level["conversations"]["completed"], level["conversations"]["turns"]) == (2, 6)
    assert level["conversations"]["j_per_turn"] is None
    assert level["cached_share"] is None


def test_a_completion_grows_by_its_answer_and_the_new_tokens(tokwatt):
    with MockServer(numbered_answer) as server:
        lengths = ["--context-len", 100, "--input-len", 20, "--output-len", 8]
        (level,) = measure(tokwatt, server, "--concurrency", 1, "--turns", 3, *lengths, count=1)["levels"]
    for before, after in pairwise(server.requests):
        assert after["prompt"].startswith(before["prompt"] + before["answer"])
    assert [turn["input_tokens"] for turn in level["conversations"]["by_turn"]] == [120, 148, 176]


def test_a_failed_turn_ends_its_conversation(tokwatt):
    def answer(exchange):
        exchange.reply(500, {"error": "no"}) if exchange.number == 1 else exchange.answer_well()

    with MockServer(answer) as server:
        flags = ["--concurrency", 1, "--turns", 4, "--output-len", 8]
        (level,) = measure(tokwatt, server, *flags, count=2, fails={"requests_succeeded"})["levels"]
    figures = level["conversations"]
    assert (figures["completed"], figures["failed"], figures["turns"], len(server.requests)) == (1, 1, 5, 6)


def test_a_conversation_ends_at_its_last_turn_that_fits(tokwatt):
    with MockServer(models=[{"id": "mock", "max_model_len": 350}]) as server:
        lengths = ["--input-len", 92, "--output-len", 8, "--seed", 1]
        result = measure(tokwatt, server, "--turns", "uniform:1:5", *lengths, count=20)
        refusal = measure(tokwatt, server, "--turns", 9, *lengths, status=2)
    figures = result["levels"][0]["conversations"]
    assert figures["outgrown"] > 0 and figures["outgrown"] + figures["completed"] == 20
    assert figures["by_turn"][-1]["to_turn"] == 3
    assert "conversations_outgrow_context" in warning_codes(result)
    assert "context length of 350" in refusal["error"]["message"]


def test_the_figures_show_in_the_terminal_the_report_and_an_export(tokwatt):
    terminal = tokwatt.run(*DEMO, "--rate", 1, "--out", "run").stdout
    (level,) = tokwatt.json("analyze", "run")["levels"]
    figures = level["conversations"]
    assert "1 conv/s" in terminal and "J/conversation" in terminal
    at_rate = figures["j_per_turn_at_rate"]
    assert at_rate["low"] < at_rate["value"] < at_rate["high"]
    assert at_rate["value"] == pytest.approx(32 * level["energy"]["j_per_token_at_rate"]["value"])
    assert figures["j_per_conversation"] == pytest.approx(4 * figures["j_per_turn"])
    assert level["energy"]["j_per_input_token"] * level["input_tokens_per_s"] == pytest.approx(
        level["energy"]["mean_power_w"]
    )
    tokwatt.run("report", "run", "--out", "report.md")
    assert "Per conversation" in (tokwatt.folder / "report.md").read_text()

    tokwatt.run("export", "run", "--out", "capture")
    with open(tokwatt.folder / "capture/requests.csv") as log:
        assert {row["turn"] for row in csv.DictReader(log)} == {"1", "2", "3", "4"}
    exported = tokwatt.json("analyze", "capture")["levels"][0]["conversations"]
    assert exported["j_per_turn_at_rate"] == pytest.approx(at_rate)

    (tokwatt.folder / "capture/capture.json").unlink()
    window = level["windows"][0]
    (plain,) = tokwatt.json("analyze", "capture", "--from", window["from_s"], "--to", window["to_s"])["levels"]
    assert plain["conversations"]["j_per_turn_at_rate"]["value"] == pytest.approx(at_rate["value"], rel=1e-3)


def test_diff_compares_joules_per_turn_and_names_other_turns(tokwatt):
    for name, turns in [("a", 4), ("b", 8)]:
        tokwatt.run(*DEMO[:2], "--turns", turns, *DEMO[4:], "--rate", 0.5, "--out", name)
    compare = ["diff", "--a", "a", "--b", "b", "--metrics", "j_per_turn,j_per_conversation"]
    result = tokwatt.json(*compare, status=4)
    turn, conversation = result["comparisons"]
    assert (conversation["a"], conversation["b"]) == pytest.approx((4 * turn["a"], 8 * turn["b"]))
    assert any("turns (4 and 8)" in warning["message"] for warning in result["warnings"])
    assert "0.5 conv/s" in tokwatt.run(*compare, status=4).stdout


def test_a_level_of_single_requests_has_no_conversations(tokwatt):
    with MockServer() as server:
        result = measure(tokwatt, server, "--think-time", 5)
    assert result["levels"][0]["conversations"] is None
    assert "think_time_unused" in warning_codes(result)


@pytest.mark.parametrize(
    "flag, value", [("--turns", 0), ("--turns", 2.5), ("--think-time", -1), ("--context-len", "x")]
)
def test_a_bad_value_is_named(tokwatt, flag, value):
    assert flag in tokwatt.run("measure", "--demo", "--rate", 1, f"{flag}={value}", status=2).stderr
