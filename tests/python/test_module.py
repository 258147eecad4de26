"""The installed module, as a user meets it. tests/e2e and tests/package run these in a virtual environment."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import tokwatt

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SHORT = {"demo": True, "seed": 1, "warmup": 10, "ramp": 5, "window": 20, "windows": 2}
pytestmark = pytest.mark.filterwarnings("ignore::tokwatt.TokwattWarning")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_is_the_installed_copy_and_its_command_is_the_program():
    assert Path(tokwatt.__file__).is_relative_to(sys.prefix)
    assert (Path(tokwatt.__file__).parent / "py.typed").exists()
    command = Path(sys.prefix, "bin", "tokwatt")
    assert subprocess.check_output([command, "--version"], text=True) == f"tokwatt {tokwatt.__version__}\n"
    assert subprocess.run([command, "--nonsense"], capture_output=True).returncode == 2


def test_each_command_that_ends_has_a_function():
    listed = subprocess.check_output([tokwatt.PROGRAM, "__complete", ""], text=True).splitlines()
    assert {line.split()[0] for line in listed} - set(tokwatt.__all__) == {"simulate"}


def test_the_window_rows_give_the_results_counts_and_percentiles():
    result = tokwatt.measure(**SHORT, concurrency=[8, 16], goodput={"ttft": 500, "tpot": 20}, out=Path("run"))
    run = tokwatt.load("run")
    assert run.result == result
    assert result["run"]["targets"]["tpot_ms"] == 20
    os.chdir("/")
    assert list(run.levels.j_per_token) == [level["energy"]["j_per_token"] for level in result["levels"]]
    assert run.levels.targets_met.all() and run.levels.valid.all()
    counted = run.requests[run.requests.phase == "window"]
    assert len(counted) < len(run.requests)
    for level, (_, rows) in zip(result["levels"], counted.groupby("level"), strict=True):
        assert len(rows) == (rows.outcome == "ok").sum() == level["requests"]["ok"]
        for name in ("ttft_ms", "tpot_ms", "e2e_ms"):
            expected = [level[name][statistic] for statistic in ("p50", "p90", "p99")]
            assert list(rows[name].quantile([0.5, 0.9, 0.99])) == pytest.approx(expected, rel=1e-9)
    started_unix_s = result["run"]["started_unix_s"]
    assert run.requests.arrival_utc[0].timestamp() == pytest.approx(started_unix_s, abs=1)
    assert run.telemetry.time_utc[0].timestamp() == pytest.approx(started_unix_s + run.telemetry.time_s[0], abs=1e-3)


def test_load_takes_a_capture_and_its_flags():
    run = tokwatt.load(EXAMPLES / "captures" / "h200-7b-20rps", from_=100, to=400, price_per_kwh=0.1)
    (level,) = run.result["levels"]
    assert (run.requests.phase == "window").sum() == level["requests"]["ok"]
    assert run.levels.cost_per_million_tokens[0] == level["energy"]["cost_per_million_tokens"]
    assert run.telemetry.time_utc.isna().all()


def test_text_comes_back_as_it_was_written():
    names = ["=1+1; @x", "NA", "'quoted'", "007"]
    protocol = {"name": "s", "study": "compare", "hypotheses": ["x"], "grid": {"concurrencies": [4]}}
    protocol |= {"measure": {"warmup": "none", "window": 20}, "servers": [{"name": name} for name in names]}
    Path("p.yaml").write_text(json.dumps(protocol))
    tokwatt.study("run", "p.yaml", demo=True, seed=1, out="study")
    assert list(tokwatt.load("study").levels.label) == names


def test_only_the_tables_need_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    run = tokwatt.load(EXAMPLES / "runs" / "h100-7b-10rps-precision")
    assert run.result["valid"]
    with pytest.raises(ImportError, match="pip install pandas"):
        print(run.levels)


def test_keywords_become_flags():
    question = {"model": "llama-3.1-70b", "gpu": "h100-sxm", "gpus": 4, "tp": 4, "rate": None, "ep": False}
    plain = tokwatt.plan(**question, input_len=1024)
    assert (plain["deployment"]["total_gpus"], plain["workload"]["input_len"]) == (4, 1024)
    slower = tokwatt.plan(**question, input_len=1024, set={"bandwidth_fraction": 0.3, "mfu": 0.2})
    assert slower["serving"]["tpot_ms"] > plain["serving"]["tpot_ms"]


def test_errors_carry_the_programs_message():
    with pytest.raises(tokwatt.BadInput, match='^the catalog has no model "nope"'):
        tokwatt.plan(model="nope")
    with pytest.raises(ValueError, match="--no-such-flag"):
        tokwatt.plan(no_such_flag=1)
    with pytest.raises(tokwatt.BadInput, match="cannot read"):
        tokwatt.load("nowhere")
    Path("mine.json").write_text('{"version": 1, "gpus": [{"id": "mine"}]}')
    with pytest.raises(tokwatt.MissingValue, match="^missing: "):
        tokwatt.plan(model="llama-3.1-8b", gpu="mine", catalog="mine.json")
    Path("file").touch()
    with pytest.raises(tokwatt.CouldNotRun, match="cannot"):
        tokwatt.page(out="file/page.html")


def test_a_result_that_does_not_pass_warns_or_with_check_raises():
    with pytest.warns(tokwatt.TokwattWarning, match="not valid") as caught:
        assert not tokwatt.measure(**SHORT, rate=80, out="overloaded")["valid"]
    assert caught[0].filename == __file__
    with pytest.raises(tokwatt.NotValid, match="overloaded"):
        tokwatt.analyze("overloaded", check=True)
    tokwatt.measure(**SHORT, concurrency=8, out="-fine")
    limits = ["ttft_p50_ms<=500", "j_per_token<=0.001"]
    assert not tokwatt.analyze("-fine", require=limits)["requirements"]["passed"]
    with pytest.raises(tokwatt.CheckFailed, match="^j_per_token<=0.001: ") as raised:
        tokwatt.analyze("-fine", require=limits, check=True)
    assert raised.value.document["levels"]
    tokwatt.bundle("-fine", out="fine.zip", redact=True)
    assert tokwatt.verify("fine.zip")["verified"]


def test_an_interruption_stops_the_program_and_keeps_its_run():
    def interrupt_once_recording():
        while not Path("long", "run.sqlite").exists():
            threading.Event().wait(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    # A job in a shell's background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_recording, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        tokwatt.measure(demo=True, rate=20, window=500_000, out="long")
    run = tokwatt.load("long")
    assert "interrupted" in {deviation["code"] for deviation in run.result["deviations"]}
    assert not run.result["valid"] and len(run.levels) == len(run.result["levels"])


def test_the_worked_example_runs():
    printed = subprocess.check_output([sys.executable, EXAMPLES / "energy_and_latency.py"], text=True)
    assert "cost_per_million_tokens" in printed and "Predicted for an H100: 0." in printed
