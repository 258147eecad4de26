"""`measure` as a whole: the demo in virtual time, and the simulated server in real time."""

import json
import os
import pty
import signal
import sqlite3
import time

import pytest
from verdict import LATE, LATE_OR_UNSTEADY, unmet

QUICK = ["--idle", "1", "--warmup", "none", "--ramp", "1", "--output-len", "16", "--input-len", "32"]


def wait_for(process, text):
    for line in process.stderr:
        if text in line:
            return
    pytest.fail(f"the run ended before printing {text!r}")


def test_the_demo_runs_the_standard_sweep_and_analyze_repeats_it(tokwatt):
    result = tokwatt.json("measure", "--demo", "--rate", "2,10", "--seed", "1", "--out", "run")
    assert result["simulated"]
    low, high = result["levels"]
    assert (low["rate"], high["rate"]) == (2, 10)
    for level in (low, high):
        assert level["valid"]
        assert level["warmup"]["outcome"] == "converged"
        assert level["output_tokens_per_request"] == 256
        assert level["output_tokens_per_s"] == pytest.approx(256 * level["rate"], rel=0.1)
        assert level["energy"]["joules"] == pytest.approx(720 * level["energy"]["mean_power_w"])
    assert low["energy"]["j_per_token"] > 3 * high["energy"]["j_per_token"]
    assert tokwatt.json("analyze", "run") == result
    assert json.loads((tokwatt.folder / "run" / "result.json").read_text()) == result

    table = tokwatt.run("analyze", "run").stdout
    assert "simulated" in table.lower()
    assert max(map(len, table.splitlines())) <= 100


def test_a_seed_fixes_the_result(tokwatt):
    def levels(seed):
        return tokwatt.json("measure", "--demo", "--rate", 5, "--warmup", 60, "--window", 60, "--seed", seed)["levels"]

    assert levels(3) == levels(3) != levels(4)


def test_an_overloaded_server_is_not_valid(tokwatt):
    arguments = ["measure", "--demo", "--rate", 70, "--warmup", 20, "--ramp", 0, "--window", 15, "--seed", 1]
    (level,) = tokwatt.json(*arguments, status=3)["levels"]
    assert any("queue" in name for name in unmet(level))
    assert level["energy"]["j_per_token_at_rate"] is None


def test_a_gate_that_times_out_says_so_even_when_quiet(tokwatt):
    done = tokwatt.run(
        "measure", "--demo", "--rate", 4, "--warmup-timeout", 40, "--window", 30, "--seed", 1, "--quiet", status=3
    )
    assert "TIMED OUT" in done.stderr


def test_precision_stops_early_and_says_which_rule_ended_the_level(tokwatt):
    (level,) = tokwatt.json("measure", "--demo", "--rate", 10, "--precision", "2%", "--seed", 1)["levels"]
    interval = level["energy"]["j_per_token_at_rate"]
    assert (interval["high"] - interval["low"]) / 2 <= 0.02 * interval["value"]
    assert level["ended_by"] == "precision"
    assert level["energy"]["joules"] / level["energy"]["mean_power_w"] <= 72

    arguments = ["measure", "--demo", "--rate", 1, "--precision", "0.05%", "--max-time", 60, "--seed", 1]
    assert tokwatt.json(*arguments)["levels"][0]["ended_by"] == "ceiling"


def test_rate_auto_finds_the_edge_of_the_targets(tokwatt):
    common = ["measure", "--demo", "--goodput", "ttft:500", "tpot:9", "--warmup", 10, "--window", 40, "--seed", 1]
    result = tokwatt.json(*common, "--rate", "auto", "--sweep-levels", 2, fails={"stable"})
    found = result["highest_rate"]
    assert [level["rate"] for level in result["levels"]] == pytest.approx([found / 2, found], rel=0.01)
    below, above = tokwatt.json(*common, "--rate", f"{0.85 * found},{1.25 * found}")["levels"]
    assert below["goodput"]["met"]
    assert not above["goodput"]["met"]


def test_rate_auto_says_when_no_rate_meets_the_targets(tokwatt):
    result = tokwatt.json("measure", "--demo", "--rate", "auto", "--goodput", "tpot:1", "--seed", 1, status=3)
    assert result["highest_rate"] is None
    assert result["levels"] == []


def test_no_sensor_gives_latency_and_null_energy(tokwatt):
    (level,) = tokwatt.json("measure", "--demo", "--sensor", "none", "--concurrency", 4, "--window", 10, "--seed", 1)[
        "levels"
    ]
    assert level["energy"] is None
    assert level["peak_concurrency"] == 4
    assert 5 < level["tpot_ms"]["p50"] < 7


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--rate", "0"], "--rate"),
        (["--rate", "2,x"], "--rate"),
        (["--rate", "nan"], "--rate"),
        (["--rate", ""], "--rate"),
        (["--rate", "inf"], "--max-concurrency"),
        (["--rate", "2", "--concurrency", "2"], "--concurrency"),
        (["--concurrency", "1.5"], "--concurrency"),
        (["--window", "-1"], "--window"),
        (["--windows", "0"], "--windows"),
        (["--warmup", "soon"], "--warmup"),
        (["--precision", "2"], "--precision"),
        (["--min-time", "5"], "--precision"),
        (["--goodput", "itl:5"], "--goodput"),
        (["--attainment", "101%"], "--attainment"),
        (["--deployment", "h100"], "--deployment"),
        (["--seed", "-1"], "--seed"),
        (["--probe", "--rate", "2"], "--probe"),
        (["--url", "http://127.0.0.1:1"], "--url"),
        (["--resume"], "--out"),
        (["--input-len", "40000"], "32768"),
    ],
)
def test_a_bad_flag_is_named_and_leaves_nothing(tokwatt, flags, named):
    assert named in tokwatt.run("measure", "--demo", *flags, status=2).stderr
    assert not list(tokwatt.folder.iterdir())


def test_an_existing_folder_is_never_overwritten(tokwatt):
    (tokwatt.folder / "run").mkdir()
    (tokwatt.folder / "run" / "notes.txt").write_text("mine")
    assert "--resume" in tokwatt.run("measure", "--demo", "--out", "run", status=2).stderr
    tokwatt.run("measure", "--demo", "--out", "run", "--resume", status=2)
    assert [file.name for file in (tokwatt.folder / "run").iterdir()] == ["notes.txt"]


def test_the_simulated_server_is_labelled_simulated_over_the_network(tokwatt, simulator):
    arguments = ["measure", "--url", simulator["url"], "--sensor", simulator["sensor"], "--api", "chat", *QUICK]
    result = tokwatt.json(*arguments, "--concurrency", 2, "--window", 4, "--windows", 1, may_fail=LATE_OR_UNSTEADY)
    assert result["simulated"]
    assert result["levels"][0]["energy"]["mean_power_w"] > 2 * result["levels"][0]["energy"]["idle_power_w"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_was_stopped_reads_and_resumes(tokwatt, simulator, ending):
    arguments = ["measure", "--url", simulator["url"], "--sensor", "none", *QUICK, "--out", "run", "--json"]
    with tokwatt.start(*arguments, "--concurrency", "1,2", "--window", 3, "--windows", 1) as process:
        wait_for(process, "concurrency 2  window")
        time.sleep(1.5)
        process.send_signal(ending)
        printed, _ = process.communicate()
    first, second = tokwatt.json("analyze", "run", status=3)["levels"]
    assert not second["valid"]
    assert second["requests"]["ok"] > 0
    if ending == signal.SIGINT:
        assert process.returncode == 3
        assert json.loads(printed)["levels"] == [first, second]
        assert second["requests"]["unfinished"] == 0

    assert "window_s was 3" in tokwatt.run("measure", "--resume", "--out", "run", "--window", 4, status=2).stderr
    resumed = tokwatt.json("measure", "--resume", "--out", "run", may_fail=LATE)
    assert resumed["levels"][0] == first
    assert [level["ended_by"] for level in resumed["levels"]] == ["windows", "windows"]
    assert "resumed" in [deviation["code"] for deviation in resumed["deviations"]]
    assert tokwatt.json("measure", "--resume", "--out", "run", may_fail=LATE) == resumed


def test_secrets_in_flags_are_not_stored(tokwatt, simulator):
    url = simulator["url"].replace("://", "://user:swordfish@") + "?key=swordfish"
    arguments = ["measure", "--url", url, "--sensor", "none", "--header", "X-Key=swordfish", "--out", "run"]
    done = tokwatt.run(*arguments, "--idle", 0, "--output-len", 16, "--num-prompts", 2, "--json", may_fail=LATE)
    assert "swordfish" not in done.stdout + done.stderr + tokwatt.run("analyze", "run", status=done.returncode).stdout
    for file in (tokwatt.folder / "run").iterdir():
        assert b"swordfish" not in file.read_bytes(), file
    (recording,) = (tokwatt.folder / "run").glob("*.sqlite")
    assert sqlite3.connect(recording).execute("pragma integrity_check").fetchone() == ("ok",)
    assert "--header" in tokwatt.run("measure", "--resume", "--out", "run", status=2).stderr


def test_progress_is_redrawn_on_a_terminal_and_plain_elsewhere(tokwatt, simulator):
    arguments = ["measure", "--url", simulator["url"], "--sensor", simulator["sensor"], *QUICK, "--concurrency", 1]
    arguments += ["--window", 2, "--windows", 1, "--json"]
    screen, terminal = pty.openpty()
    tokwatt.run(*arguments, stderr=terminal, env={"TERM": "xterm"}, may_fail=LATE_OR_UNSTEADY)
    drawn = os.read(screen, 1 << 16).decode()
    assert "\r\x1b[K" in drawn
    assert all(part in drawn for part in ("window 1/1", " left", " W", " C"))
    plain = tokwatt.run(*arguments, may_fail=LATE_OR_UNSTEADY).stderr
    assert "window 1/1" in plain
    assert "\x1b" not in plain
