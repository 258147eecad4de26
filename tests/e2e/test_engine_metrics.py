"""An engine's metrics are read where it keeps them."""

import csv

from mock_server import MockServer, measure


def test_tensorrt_llm_is_read_at_its_own_path(tokwatt):
    def listing(exchange):
        if exchange.path != "/prometheus/metrics":
            return exchange.reply(200, {"data": [{"id": "mock", "owned_by": "tensorrt_llm"}]})
        page = b'trtllm_num_requests_waiting{model_name="mock"} 3\n'
        exchange.send_response(200)
        exchange.send_header("Content-Length", str(len(page)))
        exchange.end_headers()
        exchange.wfile.write(page)

    with MockServer(lambda exchange: exchange.answer_well(0.5), listing=listing) as server:
        found = tokwatt.json("doctor", "--url", server.url, "--sensor", "none")["server"]
        measure(tokwatt, server, "--output-len", 8, "--out", "run")
    assert (found["metrics_path"], found["metrics"]) == ("/prometheus/metrics", ["requests_waiting"])
    tokwatt.run("export", "run", "--out", "csv")
    with open(tokwatt.folder / "csv" / "server-metrics.csv") as table:
        assert {(row["name"], row["value"]) for row in csv.DictReader(table)} == {("requests_waiting", "3")}
