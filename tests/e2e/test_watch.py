"""`watch` beside the simulated server and stand-ins, and its page for Prometheus."""

import contextlib
import json
import signal
import socket
import subprocess
import time
import urllib.request

import pytest
from conftest import ROOT
from mock_server import MockServer, warning_codes
from real_prometheus import PROGRAMS, free_address, prometheus, query, wait_for
from stand_ins import exporter, uuid
from verdict import LATE_OR_UNSTEADY

SHIPPED = ROOT / "packaging" / "watch"
ENGINES = {
    "vllm": ("/metrics", "vllm:prompt_tokens_total", "vllm:generation_tokens_total"),
    "sglang": ("/metrics", "sglang:prompt_tokens_total", "sglang:generation_tokens_total"),
    "llama.cpp": ("/metrics", "llamacpp:prompt_tokens_total", "llamacpp:tokens_predicted_total"),
    "trtllm": ("/prometheus/metrics", "trtllm_prompt_tokens_total", "trtllm_generation_tokens_total"),
}


class Engine(MockServer):
    """Counts 4,000 prompt tokens and 1,000 generated ones a second, in two series each."""

    def __init__(self, kind="vllm"):
        super().__init__(listing=self.page)
        self.kind, self.down, self.started_s = kind, False, time.monotonic()

    def page(self, exchange):
        route, prompts, answers = ENGINES[self.kind]
        if self.down or exchange.path != route:
            return exchange.reply(503 if self.down else 404, {})
        seconds = time.monotonic() - self.started_s
        rows = [(prompts, 2000), (answers, 500)]
        exchange.stream([f'{name}{{engine="{n}"}} {rate * seconds}\n'.encode() for name, rate in rows for n in (0, 1)])


@pytest.fixture
def sensor():
    with exporter("host", {0: 500}, 0.1) as address:
        yield f"dcgm:{address}"


def read(address):
    with urllib.request.urlopen(f"http://{address}/metrics", timeout=30) as page:
        return page.read().decode()


def counters(address):
    rows = (line.rsplit(" ", 1) for line in read(address).splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in rows}


def count_on(address, seconds, name="tokwatt_counted_seconds_total"):
    before = wait_for(lambda: counters(address))[name]
    wait_for(lambda: counters(address)[name] >= before + seconds)


@contextlib.contextmanager
def watching(tokwatt, *flags):
    """Yields its address, and a summary that is filled in once it has been told to stop."""
    address, summary = free_address(), {}
    with tokwatt.start("watch", *flags, "--listen", address, "--interval", 0.25, "--json") as process:
        try:
            wait_for(lambda: counters(address))
            yield address, summary
        finally:
            process.send_signal(signal.SIGTERM)
            stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 0, stderr
    summary |= json.loads(stdout) | {"stderr": stderr}


def test_it_sums_every_kind_of_engine_and_sends_no_request(tokwatt, sensor):
    with contextlib.ExitStack() as stack:
        engines = [stack.enter_context(Engine(kind)) for kind in ENGINES]
        urls = [word for engine in engines for word in ("--url", f"{engine.url}/v1")]
        prices = ["--price-per-kwh", 0.36, "--co2-g-per-kwh", 360, "--pue", 1.5]
        result = tokwatt.json("watch", *urls, "--sensor", sensor, "--duration", 8, *prices)
    assert not any(engine.requests for engine in engines)
    assert result["seconds"] == pytest.approx(8)
    assert result["j_per_token"] == pytest.approx(500 / 4000, rel=0.05)
    assert result["input_tokens"] == pytest.approx(4 * result["output_tokens"])
    assert result["mean_power_w"] * result["seconds"] * result["coverage"] == pytest.approx(result["joules"])
    assert result["cost"] == pytest.approx(1.5 * result["joules"] / 1e7)
    assert result["co2_g_per_million_tokens"] == pytest.approx(150 * result["j_per_token"])
    assert result["cached_share"] is None and result["split"]["input_joules"] is None
    assert not result["simulated"]


def test_the_last_part_of_a_long_interval_counts(tokwatt, sensor):
    with Engine() as engine:
        result = tokwatt.json("watch", "--url", engine.url, "--sensor", sensor, "--duration", 3, "--interval", 60)
    assert result["coverage"] == 1


def test_a_restart_costs_time_and_leaves_the_ratio(tokwatt, sensor):
    with Engine() as engine, watching(tokwatt, "--url", engine.url, "--sensor", sensor) as (address, summary):
        up = f'tokwatt_source_up{{kind="server",source="{engine.url}"}}'
        count_on(address, 4)
        engine.down = True
        count_on(address, 2, 'tokwatt_uncounted_seconds_total{cause="server"}')
        assert counters(address)[up] == 0
        engine.down, engine.started_s = False, time.monotonic()
        count_on(address, 4)
        assert counters(address)[up] == 1
    assert summary["j_per_token"] == pytest.approx(0.5, rel=0.05)
    assert summary["uncounted_s"]["server"] >= 2 and summary["coverage"] < 0.9
    assert "time_not_counted" in warning_codes(summary)
    assert "status 503" in summary["stderr"] and "counts again" in summary["stderr"]


def test_slow_and_garbled_clients_neither_stop_the_count_nor_keep_a_scraper_out(tokwatt, sensor):
    with Engine() as engine, watching(tokwatt, "--url", engine.url, "--sensor", sensor) as (address, summary):
        place = ("127.0.0.1", int(address.split(":")[1]))

        def status(request):
            with socket.create_connection(place, timeout=30) as client:
                client.sendall(request)
                return int(client.recv(100).split()[1])

        with contextlib.ExitStack() as stack:
            slow = [stack.enter_context(socket.create_connection(place, timeout=30)) for _ in range(100)]
            slow[-1].sendall(b"GET /metr")
            assert status(b"\x00\xff garbage\r\n\r\n") == 400
            assert status(b"GET /metrics HTTP/1.1\r\nA: " + b"a" * 9000 + b"\r\n\r\n") == 431
            assert status(b"DELETE /metrics HTTP/1.1\r\n\r\n") == 405
            assert status(b"GET / HTTP/1.1\r\n\r\n") == 404
            count_on(address, 2)
            assert slow[0].recv(100) == slow[-1].recv(100) == b""
    assert summary["j_per_token"] == pytest.approx(0.5, rel=0.05)


def test_it_agrees_with_measure_and_saves_the_workload_for_it(tokwatt, simulator):
    site = ["--url", simulator["url"], "--sensor", simulator["sensor"]]
    load = ["--concurrency", 8, "--prefix-len", 512, "--input-len", 256, "--output-len", "uniform:20:120"]
    phases = ["--idle", 0, "--warmup", "none", "--ramp", 4, "--window", 14, "--windows", 1, "--quiet", "--json"]
    with tokwatt.start("measure", *site, *load, *phases) as measuring:
        wait_for(lambda: "request_success_total 0" not in (page := read(simulator["url"][7:])) and "running 8" in page)
        watched = tokwatt.json("watch", *site, "--duration", 12, "--save-workload", "seen.json")
        (level,) = json.loads(measuring.communicate(timeout=120)[0])["levels"]
    assert {condition["name"] for condition in level["conditions"] if not condition["met"]} <= LATE_OR_UNSTEADY
    assert watched["simulated"] and watched["idle_share"] < 0.1
    assert watched["j_per_token"] == pytest.approx(level["energy"]["j_per_token"], rel=0.03)
    assert watched["cached_share"] == pytest.approx(level["cached_share"], abs=0.02)

    again = ["--demo", "--workload", "seen.json", "--warmup", 10, "--window", 60, "--windows", 1, "--seed", 1]
    (replayed,) = tokwatt.json("measure", *again, "--quiet")["levels"]
    for figure in ("requests_per_s", "input_tokens_per_request", "output_tokens_per_request", "cached_share"):
        assert replayed[figure] == pytest.approx(level[figure], rel=0.15), figure


def test_the_planner_takes_a_saved_workload_and_recommend_its_peak(tokwatt):
    seen = {"tokwatt_workload": 1, "rate": 3, "peak_rate": 7, "input_len": "500", "output_len": "90"}
    seen |= {"output_len": "exponential:90", "prefix_len": 800}
    (tokwatt.folder / "seen.json").write_text(json.dumps(seen), encoding="utf-8-sig")
    site, lengths = (
        ["--model", "qwen2.5-7b", "--gpu", "h100-sxm"],
        ["--input-len", 500, "--output-len", "exponential:90", "--prefix-len", 800],
    )
    for command, rate in [(["plan", *site], 3), (["recommend", *site, "--goodput", "tpot:50"], 7)]:
        assert tokwatt.json(*command, "--workload", "seen.json") == tokwatt.json(*command, "--rate", rate, *lengths)
    (tokwatt.folder / "seen.json").write_text(json.dumps(seen | {"input_len": "long"}))
    assert "seen.json: input_len" in tokwatt.run("plan", *site, "--workload", "seen.json", status=2).stderr


def test_a_real_prometheus_scrapes_it_and_every_query_that_we_ship_gives_data(tokwatt, simulator):
    site = ["--url", simulator["url"], "--sensor", simulator["sensor"]]
    load = ["--rate", 10, "--prefix-len", 64, "--output-len", 16, "--idle", 0, "--quiet"]
    subprocess.run([PROGRAMS / "promtool", "check", "rules", SHIPPED / "rules.yml"], check=True)
    with (
        tokwatt.start("measure", *site, *load) as measuring,
        contextlib.ExitStack() as stack,
        watching(tokwatt, *site, "--price-per-kwh", 0.1, "--co2-g-per-kwh", 300) as (address, _),
        prometheus(tokwatt.folder, [address], [SHIPPED / "rules.yml"]) as url,
    ):
        stack.callback(measuring.kill)
        wait_for(lambda: query(url, "rate(tokwatt_prefix_cache_hits_total[1m]) > 0"))
        subprocess.run([PROGRAMS / "promtool", "check", "metrics"], input=read(address), text=True, check=True)
        recorded = [line.split()[-1] for line in (SHIPPED / "rules.yml").read_text().splitlines() if "record:" in line]
        panels = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
        for expression in recorded + [target["expr"] for panel in panels for target in panel["targets"]]:
            filled = expression.replace("$instance", ".*").replace("$__range", "1h").replace("$__rate_interval", "1m")
            assert all(value > -1e-9 for value in wait_for(lambda: query(url, filled), 30)), filled  # noqa: B023


def test_the_alerts_fire_when_they_should():
    subprocess.run([PROGRAMS / "promtool", "test", "rules", ROOT / "tests" / "watch" / "alerts.yml"], check=True)


def write_history(folder, hours):
    """Two GPUs at 300 W and a server at 1,000 tokens a second, every 15 s. The exporter is stale for 20 minutes, and
    the server's pod is down for 10 and comes back under a new name."""
    count = hours * 240
    times_s = [int(time.time()) - 15 * (count - at) for at in range(count)]
    stale, down = range(200, 280), range(count - 300, count - 260)
    rows = []
    for name in ("POWER_USAGE", "TOTAL_ENERGY_CONSUMPTION"):
        for gpu in (0, 1):
            for at, time_s in enumerate(times_s):
                value = 300 if name == "POWER_USAGE" else 300_000 * 15 * (stale.start if at in stale else at)
                rows.append(f'DCGM_FI_DEV_{name}{{gpu="{gpu}",UUID="{uuid(gpu)}",Hostname="a"}} {value} {time_s}')
    for name, rate in [("prompt_tokens_total", 3000), ("generation_tokens_total", 1000)]:
        for job, pod, span in [
            ("vllm", 1, range(down.start)),
            ("vllm", 2, range(down.stop, count)),
            ("other", 3, range(count)),
            ("copy", 3, range(count - 100, count)),
            ("rolled", 4, range(1006)),
            ("rolled", 5, range(1000, count)),
        ]:
            labels = f'job="{job}",instance="pod{pod}:8000"'
            rows += [f"vllm:{name}{{{labels}}} {rate * 15 * (at - span.start)} {times_s[at] + 4}" for at in span]
    (folder / "history.txt").write_text("\n".join(rows) + "\n# EOF\n")
    backfill = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=24h", "history.txt", "data"]
    subprocess.run([PROGRAMS / "promtool", *backfill], cwd=folder, check=True, capture_output=True)


def test_history_gives_the_same_summary_in_queries_that_prometheus_allows(tokwatt):
    write_history(tokwatt.folder, hours=48)
    with prometheus(tokwatt.folder, [], flags=["--query.max-samples=25000"]) as url:
        past = ["watch", "--sensor", f"prometheus:{url}", "--gpu", "all", "--since", "2d"]
        result = tokwatt.json(*past, "--server-labels", 'job="vllm"')
        one_pod = tokwatt.json(*past, "--url", "http://pod2:8000")
        unchosen = tokwatt.run(*past, status=2).stderr
        twice = tokwatt.run(*past, "--url", "http://pod3:8000", status=2).stderr
        misspelt = tokwatt.run(*past, "--url", "http://pod2:8000", "--url", "http://pud:1", status=1).stderr
        rolled = tokwatt.json(*past, "--server-labels", 'job="rolled"')
        absent = tokwatt.run(*past, "--server-labels", 'job="none"', status=1).stderr
    assert result["seconds"] == pytest.approx(2 * 86400)
    assert result["j_per_token"] == pytest.approx(0.6, rel=1e-6)
    assert result["uncounted_s"]["sensor"] == pytest.approx(1200, abs=60)
    assert result["uncounted_s"]["server"] == pytest.approx(600, abs=120)
    assert one_pod["counted_s"] == pytest.approx(260 * 15, abs=60)
    assert "several servers" in unchosen and "pod3:8000" in unchosen
    assert "count twice" in twice and "pud:1" in misspelt
    assert rolled["counted_s"] == pytest.approx(2 * 86400 - 1200, abs=120)
    assert "no engine's counters" in absent


@pytest.mark.parametrize(
    "flags, status, words",
    [
        ([], 2, "--url"),
        (["--url", "{url}", "--url", "{url}/v1"], 2, "twice"),
        (["--url", "127.0.0.1:8000", "--url", "localhost:8000"], 2, "twice"),
        (["--url", "{url}", "--listen", "nowhere:1"], 2, "--listen"),
        (["--url", "{url}", "--listen", "{address}"], 1, "cannot listen"),
        (["--url", "{url}", "--duration", "1y"], 2, "--duration"),
        (["--url", "{url}", "--since", "1h"], 2, "--sensor prometheus:URL"),
        (["--url", "{url}/elsewhere?key=hush-hush"], 1, "status 404"),
        (["--url", "{url}", "--duration", 1, "--save-workload", "seen.json"], 2, "missing: the workload"),
    ],
)
def test_what_cannot_work_names_its_cause(tokwatt, sensor, flags, status, words):
    with Engine() as engine:
        filled = [str(flag).format(url=engine.url, address=engine.url[7:]) for flag in flags]
        done = tokwatt.run("watch", "--sensor", sensor, *filled, status=status)
    assert words in done.stderr and "hush" not in done.stderr + done.stdout
