"""The run folder under faults, and its formats."""

import itertools
import json
import resource
import shutil
import sqlite3
import statistics
import subprocess
import time

import pytest
from conftest import BINARY, ROOT
from stand_ins import LOAD, Driver

# Windows this short hold too few arrivals to be stable.
DEMO = ["measure", "--demo", "--rate", "2,6", "--warmup", 20, "--ramp", 5, "--window", 20, "--seed", 1, "--quiet"]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_live_run_is_saved_each_second_has_one_writer_and_survives_kill_9(tokwatt, simulator):
    nvml = Driver(tokwatt.folder, "nvml")
    flags = ["--url", simulator["url"], *LOAD, "--idle", 0.3, "--warmup", "none", "--ramp", 0, "--out", "run"]
    with tokwatt.start("measure", *flags, env=nvml.env) as process:
        try:
            assert any("window" in line for line in process.stderr)
            time.sleep(1.5)
            assert "another tokwatt" in tokwatt.run("measure", "--resume", "--out", "run", status=2).stderr
            assert tokwatt.json("analyze", "run", status=3)["levels"][0]["ended_by"] == "open"
            killed_unix_s = time.time()
        finally:
            process.kill()
    result = tokwatt.json("analyze", "run", status=3)
    (level,) = result["levels"]
    # A loaded machine can hold up any one save, so the second is asked of the usual save and not of the last.
    assert killed_unix_s - (result["run"]["started_unix_s"] + level["windows"][-1]["to_s"]) < 5
    database = sqlite3.connect(f"file:{tokwatt.folder}/run/run.sqlite?mode=ro", uri=True)
    saves_s = [last_s for (last_s,) in database.execute("SELECT last_s FROM blocks WHERE kind = 'samples' ORDER BY id")]
    database.close()
    assert statistics.median(after - before for before, after in itertools.pairwise(saves_s)) < 1
    assert level["energy"]["mean_power_w"] == pytest.approx(100, rel=0.05)
    assert level["requests"]["ok"] > 0
    tokwatt.run("export", "run", "--out", "capture")
    assert tokwatt.json("analyze", "capture", status=3) == result


def test_a_run_that_outgrows_its_room_stays_readable_and_resumes(tokwatt):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = tokwatt.run(*DEMO, "--out", "run", preexec_fn=limit, status=1)
    assert "cannot write run/run.sqlite: File too large" in done.stderr
    assert tokwatt.json("analyze", "run", status=3)["levels"]
    resumed = tokwatt.json("measure", "--resume", "--out", "run", fails={"stable"})
    assert [(level["rate"], level["ended_by"]) for level in resumed["levels"]] == [(2, "windows"), (6, "windows")]

    tokwatt.run("export", "run", "--out", "capture", preexec_fn=limit, status=1)
    assert not contents(tokwatt.folder / "capture")


def test_a_full_disk_is_named_and_its_run_reads_where_it_lies(tokwatt):
    (tokwatt.folder / "disk").mkdir()

    def on_a_small_disk(script):
        command = [
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            f"mount -t tmpfs -o size=240k none disk && {script}",
        ]
        return subprocess.run([*command, BINARY], cwd=tokwatt.folder, capture_output=True, text=True)

    if on_a_small_disk("true").returncode != 0:
        pytest.skip("this user cannot mount a small disk")
    measure = " ".join(map(str, DEMO))
    done = on_a_small_disk(f'"$0" {measure} --out disk/run >/dev/null; test $? = 1 && "$0" analyze disk/run --json')
    assert "the disk is full" in done.stderr
    assert done.returncode == 3
    assert json.loads(done.stdout)["levels"][0]["rate"] == 2


def test_an_export_gives_the_same_result_and_nothing_is_overwritten(tokwatt):
    result = tokwatt.json(*DEMO, "--out", "run", "--note", '=HYPERLINK("x")', fails={"stable"})
    before = contents(tokwatt.folder / "run")
    assert tokwatt.json("export", "run", "--out", "capture")["simulated"]
    assert tokwatt.json("analyze", "capture", fails={"stable"}) == result
    tokwatt.run("export", "capture", "--out", "again")
    assert contents(tokwatt.folder / "again") == contents(tokwatt.folder / "capture")

    tokwatt.run("export", "capture", "--out", "run", status=2)
    tokwatt.run(*DEMO, "--out", "run", status=2)
    tokwatt.run(*DEMO, "--out", "run/run.sqlite", status=2)
    assert contents(tokwatt.folder / "run") == before

    (tokwatt.folder / "capture" / "capture.json").unlink()
    window = result["levels"][1]["windows"][0]
    plain = tokwatt.json("analyze", "capture", "--from", window["from_s"], "--to", window["to_s"])
    assert plain["simulated"]
    assert plain["levels"][0]["energy"]["j_per_token"] == pytest.approx(window["j_per_token"])


@pytest.mark.parametrize("stored", sorted((ROOT / "tests" / "recording").glob("format-*")), ids=lambda path: path.name)
def test_a_stored_run_of_each_format_still_opens(tokwatt, stored):
    run = shutil.copytree(stored, tokwatt.folder / "run")
    result = tokwatt.json("analyze", run, fails={"stable"})
    expected = json.loads((run / "expected.json").read_text())
    assert (result["run"]["seed"], result["run"]["note"]) == (expected["seed"], expected["note"])
    for level, figures in zip(result["levels"], expected["levels"], strict=True):
        assert {
            "rate": level["rate"],
            "ok": level["requests"]["ok"],
            "output_tokens": level["output_tokens"],
            "joules": level["energy"]["joules"],
            "ttft_p50_ms": level["ttft_ms"]["p50"],
            "itl_mean_ms": level["itl_ms"]["mean"],
        } == pytest.approx(figures)
    assert contents(run) == contents(stored)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("PRAGMA user_version = 99", "Use a newer tokwatt"),
        ("PRAGMA application_id = 0", "not a tokwatt run"),
        ("UPDATE blocks SET records = x'ff' WHERE kind = 'requests'", "is damaged"),
        ("UPDATE outline SET document = '{' WHERE part = 'level'", "run.sqlite"),
        ("DROP TABLE blocks", "no such table"),
    ],
)
def test_a_damaged_run_is_refused_with_the_cause(tokwatt, damage, named):
    run = shutil.copytree(ROOT / "tests" / "recording" / "format-1", tokwatt.folder / "run")
    database = sqlite3.connect(run / "run.sqlite")
    database.executescript(damage)
    database.close()
    assert named in tokwatt.run("analyze", run, status=2).stderr
