"""The user's own requests, conversations, traces and images, as they reach a server."""

import base64
import json
import struct
import zlib

import pytest
from mock_server import BARE, DONE, Exchange, MockServer, due_times, measure, text, warning_codes


def answer_by_number(exchange):
    exchange.stream([text(f" answer{exchange.number}") * exchange.max_tokens, exchange.usage(), DONE])


@pytest.fixture
def server():
    with MockServer(answer_by_number) as running:
        yield running


def save(tokwatt, name, *records):
    path = tokwatt.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def bodies(server):
    return [request["body"] for request in server.requests]


def said(result):
    return " ".join(warning["message"] for warning in result["warnings"])


def png_size(url):
    """Checks each checksum, and that the pixels fill the image."""
    png = base64.b64decode(url.removeprefix("data:image/png;base64,"), validate=True)
    chunks, at = {}, 8
    while at < len(png):
        end = at + 8 + int.from_bytes(png[at : at + 4], "big")
        assert zlib.crc32(png[at + 4 : end]) == int.from_bytes(png[end : end + 4], "big")
        chunks[png[at + 4 : at + 8]], at = png[at + 8 : end], end + 4
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    assert len(zlib.decompress(chunks[b"IDAT"])) == height * (1 + 3 * width)
    return width, height


TALK = {
    "conversations": [
        {"from": speaker, "value": words}
        for number in range(3)
        for speaker, words in [("human", f"What is question {number} about?"), ("gpt", "word " * 12)]
    ]
}


def test_all_turns_of_sharegpt_go_with_the_servers_own_answers(tokwatt, server):
    flags = ["--dataset-path", save(tokwatt, "talks.json", TALK), "--api", "chat", "--verbatim", "--concurrency", 1]
    (level,) = measure(tokwatt, server, *flags, "--output-len", 5, count=1)["levels"]
    assert level["requests"]["ok"] == 3
    assert [(message["role"], message["content"]) for message in bodies(server)[-1]["messages"]] == [
        ("user", "What is question 0 about?"),
        ("assistant", " answer0" * 5),
        ("user", "What is question 1 about?"),
        ("assistant", " answer1" * 5),
        ("user", "What is question 2 about?"),
    ]
    assert measure(tokwatt, server, *flags, "--turns", 2, count=1)["levels"][0]["requests"]["ok"] == 2
    as_vllm = measure(tokwatt, server, *flags, "--dataset-name", "sharegpt", count=1)
    assert as_vllm["levels"][0]["requests"]["ok"] == 1
    assert "later turns" in said(as_vllm)


def test_a_batch_file_goes_whole_and_the_rest_is_named(tokwatt, server):
    body = {
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Which trains?"}]}],
        "tools": [{"type": "function", "function": {"name": "timetable"}}],
        "response_format": {"type": "json_object"},
    }
    logged = body | {"model": "elsewhere", "max_completion_tokens": 9, "n": 3, "temperature": 1}
    name = save(tokwatt, "batch.jsonl", {"custom_id": "a", "url": "/v1/chat/completions", "body": logged})
    result = measure(
        tokwatt, server, "--dataset-path", name, "--api", "chat", "--verbatim", "--temperature", 0, count=1
    )
    ours = {"model": "mock", "stream": True, "stream_options": {"include_usage": True}, "temperature": 0}
    assert bodies(server) == [body | ours | {"max_tokens": 9}]
    assert all(field in said(result) for field in ["`n`", "`temperature`", "`model` (elsewhere)"])


def test_a_server_that_refuses_a_files_tools_is_quoted_at_the_start(tokwatt):
    def refuse_tools(exchange):
        if "tools" in exchange.body:
            return exchange.reply(400, {"message": "tools are switched off"})
        return exchange.answer_well()

    name = save(tokwatt, "own.jsonl", {"prompt": "a", "tools": [{"name": "timetable"}]})
    with MockServer(trial=refuse_tools) as server:
        assert "tools are switched off" in said(measure(tokwatt, server, "--dataset-path", name, "--api", "chat"))


def test_a_sessions_turn_waits_for_the_answer_and_its_delay(tokwatt):
    rows = [{"timestamp": 0, "input_length": 50}, {"delay": 300, "input_length": 20}]
    name = save(tokwatt, "trace.jsonl", *(row | {"session_id": "a", "output_length": 5} for row in rows))
    with MockServer(lambda exchange: Exchange.answer_well(exchange, wait_s=0.2)) as server:
        measure(tokwatt, server, "--trace", name, "--out", "run", count=None)
    first, second = (request["prompt"] for request in server.requests)
    assert second.startswith(first + " a" * 5)
    assert len(second.split()) == len(first.split()) + 5 + 20
    assert due_times(tokwatt, "run")[1] >= 0.5


def test_a_log_with_times_is_replayed_with_its_words_and_keeps_what_they_share(tokwatt, server):
    first = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    second = [*first, {"role": "assistant", "content": "Yes?"}, {"role": "user", "content": "Bye"}]
    logged = [("2026-01-15T09:00:00Z", first), ("2026-01-15T09:00:02Z", second)]
    name = save(tokwatt, "log.jsonl", *({"timestamp": at, "request": {"messages": sent}} for at, sent in logged))
    measure(tokwatt, server, "--trace", name, "--api", "chat", "--trace-speed", 10, "--out", "run", count=None)
    earlier, later = sorted((body["messages"] for body in bodies(server)), key=len)
    assert later == earlier + second[2:]
    assert earlier[0]["content"].endswith(" Be brief.")
    assert due_times(tokwatt, "run") == pytest.approx([0, 0.2])


def test_a_folder_of_agents_finds_each_ones_own_blocks_cached(tokwatt):
    turns = [{"t": 5 * turn, "in": 640 * turn, "out": 20, "hash_ids": list(range(10 * turn))} for turn in (1, 2, 3)]
    for agent in range(4):
        save(tokwatt, f"traces/{agent}.json", {"id": agent, "requests": turns})
    (level,) = tokwatt.json("measure", "--demo", "--trace", "traces", "--sensor", "none", "--seed", 1)["levels"]
    assert level["requests"]["ok"] == 12
    assert level["cached_share"] == pytest.approx((1 + 2) / (1 + 2 + 3), abs=0.02)


def test_made_up_images_are_real_pngs_and_none_is_sent_twice(tokwatt, server):
    result = measure(tokwatt, server, "--images", 2, "--image-size", "333x77", "--output-len", 5)
    urls = [part["image_url"]["url"] for body in bodies(server) for part in body["messages"][0]["content"][1:]]
    assert len(set(urls)) == 8
    assert {png_size(url) for url in urls} == {(333, 77)}
    assert "images_not_counted" in warning_codes(result)


def test_images_add_to_the_input_tokens_and_the_energy(tokwatt):
    def level_with(*flags):
        load = ["--demo", "--api", "chat", "--concurrency", 16, "--output-len", 32, "--precision", "5%", "--seed", 1]
        return tokwatt.json("measure", *load, *flags)["levels"][0]

    plain, one, two = level_with(), level_with("--images", 1), level_with("--images", 2)
    added = one["input_tokens_per_request"] - plain["input_tokens_per_request"]
    assert added > 100
    assert two["input_tokens_per_request"] == pytest.approx(256 + 2 * added)
    assert plain["energy"]["j_per_request"] < one["energy"]["j_per_request"] < two["energy"]["j_per_request"]


def test_a_datasets_images_are_read_from_beside_it(tokwatt, server):
    name = save(tokwatt, "set/own.jsonl", {"prompt": "Describe it", "image": "cat.png"})
    flags = ["--dataset-path", name, "--api", "chat", "--verbatim"]

    def refusal():
        return tokwatt.run("measure", "--url", server.url, "--rate", 1, *BARE, *flags, status=2).stderr

    assert "no image at set/cat.png" in refusal()
    (tokwatt.folder / "set/cat.png").write_text("notes")
    assert "is not a PNG" in refusal()
    picture = b"\x89PNG\r\n\x1a\n and so on"
    (tokwatt.folder / "set/cat.png").write_bytes(picture)
    measure(tokwatt, server, *flags, count=1)
    assert bodies(server)[0]["messages"][0]["content"] == [
        {"type": "text", "text": "Describe it"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64," + base64.b64encode(picture).decode()}},
    ]
