"""Reasoning that is counted and not streamed, from the socket to the figures."""

import pytest
from mock_server import DONE, MockServer, delta, measure, warning_codes


@pytest.mark.parametrize("completion_tokens", [10, 40], ids=["beside", "within"])
def test_hidden_reasoning_is_output_and_leaves_tpot_to_the_answer(tokwatt, completion_tokens):
    def answer(exchange):
        usage = exchange.usage(completion_tokens, completion_tokens_details={"reasoning_tokens": 30})
        exchange.stream([0.3, *[delta(content=" a"), 0.01] * 10, usage, DONE])

    with MockServer(answer) as server:
        result = measure(tokwatt, server, "--api", "chat", "--output-len", 40, "--out", "run")
    (level,) = result["levels"]
    assert level["output_tokens_per_request"] == 40
    assert level["output_tokens"] == pytest.approx(160)
    assert level["tpot_ms"]["mean"] == pytest.approx(level["itl_ms"]["mean"], rel=0.02)
    assert "reasoning_hidden" in warning_codes(result)
    tokwatt.run("export", "run", "--out", "csv")
    assert tokwatt.json("analyze", "csv", status=0 if result["valid"] else 3) == result
