"""`tune` with real processes: the simulated server behind a script, and the stand-in for NVML."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BINARY, free_port
from stand_ins import Driver, uuid, warnings
from verdict import LATE_OR_UNSTEADY

KILLS = int(os.environ.get("TOKWATT_KILLS", 3))
# The stand-in draws the same whether it is idle or not, so there is no idle baseline to take.
BRIEF = ["--idle", 0, "--warmup", "none", "--ramp", 0.3, "--window", 1.2, "--repeats", 2]
LOAD = ["--concurrency", 2, "--input-len", 16, "--output-len", 8, "--goodput", "ttft:5000"]
LIMIT = ["--power-limit", "300:400"]

# It has a worker, as real servers do, and a daemon in a group of its own. It notes both groups, and its arguments.
SERVER = """#!/bin/sh
echo $$ >>groups
printf '%s\\n' "$@" >>arguments
sleep 600 &
case "$*" in *contained*) ;; *) setsid sh -c 'echo $$ >>daemons; exec sleep 600' & ;; esac
port=$1
case "$*" in *broken*) echo "bad flag, with the key hunter2" >&2; exit 3 ;; esac
case "$*" in *slow*) sleep 2 ;; *dying*) life=1 ;; esac
"$TOKWATT" simulate --port "$port" --duration "${life:-600}"
"""


class Host:
    """Two GPUs at a limit of 650 W, that draw all that they may."""

    def __init__(self, tokwatt):
        self.tokwatt, self.folder, self.port = tokwatt, tokwatt.folder, free_port()
        self.driver = Driver(self.folder, "nvml", "gpus 2\nprocesses 0\npower_w 700\ncapped 1\nlimit_w 650")
        self.env = self.driver.env | {"XDG_STATE_HOME": str(self.folder / "state"), "TOKWATT": str(BINARY)}
        (self.folder / "serve").write_text(SERVER)
        (self.folder / "serve").chmod(0o755)

    def command(self, *flags, out="run"):
        serve = [] if "--serve" in flags else ["--serve", f"./serve {self.port} --api-key hunter2"]
        server = [*serve, "--url", f"127.0.0.1:{self.port}", "--gpu", 1]
        return ["tune", *server, *LOAD, *BRIEF, *flags, "--out", out, "--json"]

    def run(self, *flags, **expected):
        return self.tokwatt.run(*self.command(*flags), env=self.env, **expected)

    def start(self, *flags, out="run"):
        return self.tokwatt.start(*self.command(*flags, out=out), env=self.env)

    def lines(self, name):
        return (self.folder / name).read_text().splitlines() if (self.folder / name).exists() else []

    def limits_set(self):
        return [(int(line.split()[0]), int(line.split()[1]) / 1000) for line in self.lines("orders.limits")]

    def saved(self):
        return [file.name for file in self.folder.glob("state/tokwatt/power-limits/*")]

    def survivors(self):
        found, groups = [], self.lines("groups") + self.lines("daemons")
        for file in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, group = file.read_text().rpartition(")")[2].split()[:3]
                found += [file.parent.name] if group in groups and state != "Z" else []
        return found

    def check_left_as_found(self):
        assert dict([(1, 650), *self.limits_set()]) == {1: 650}
        assert not self.saved() and not self.survivors()

    def lowered(self):
        return dict(self.limits_set()).get(1, 650) != 650

    def await_lowered_limit(self, process):
        """It reads meanwhile, since a result is larger than a pipe."""
        while not self.lowered() and process.poll() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=0.02)


@pytest.fixture
def host(tokwatt):
    return Host(tokwatt)


def finished(process):
    """A busy machine can spoil a confirming run, and the verdict and the exit status must then both say so."""
    printed, progress = process.communicate(timeout=200)
    result = json.loads(printed)
    assert result.get("verdict") not in (None, "unfinished"), progress
    failed = {one["name"] for run in result["confirmation"] for one in run["level"]["conditions"] if not one["met"]}
    assert failed <= LATE_OR_UNSTEADY
    assert (process.returncode, result["verdict"] == "not_valid") == ((3, True) if failed else (0, False)), progress
    return result


def test_a_limit_is_searched_with_no_restart_on_the_named_gpu_alone_and_put_back(host):
    result = finished(host.start(*LIMIT, "--trials", 3))
    assert result["finalist"]["power_limit_w"] == 300 and result["baseline"]["power_limit_w"] == 650
    powers = [run["level"]["energy"]["mean_power_w"] for run in result["confirmation"]]
    assert powers == pytest.approx([300, 650, 650, 300], rel=0.02)
    assert result["commands"]["power_limit"] == (
        f"sudo nvidia-smi -i {uuid(1)} -pl 300" if result["verdict"] == "saving" else None
    )
    assert all(300 <= watts <= 400 or watts == 650 for _, watts in host.limits_set())
    assert len(host.lines("groups")) == 1
    host.check_left_as_found()


def test_a_setting_that_does_not_start_is_a_result_and_no_value_or_secret_leaks(host):
    value = "broken; touch made $(touch made)"
    result = finished(host.start("--vary", f"mode={value}"))
    assert "exited with status 3" in result["trials"][1]["failure"] and result["verdict"] == "no_saving"
    assert host.lines("arguments")[-2:] == ["--mode", value] and not (host.folder / "made").exists()
    assert not any(b"hunter2" in file.read_bytes() for file in (host.folder / "run").iterdir())
    assert not host.limits_set()
    host.check_left_as_found()


def test_a_server_that_dies_under_load_is_a_result(host):
    result = finished(host.start("--vary", "--mode=dying"))
    assert [trial["meets_targets"] for trial in result["trials"]] == [True, False]
    assert result["verdict"] == "no_saving"
    host.check_left_as_found()


def test_starts_that_use_up_the_budget_are_named_and_a_larger_one_goes_on(host):
    flags = ["--serve", f"./serve {host.port} slow", "--vary", "mode=broken"]
    assert "budget_too_short" in warnings(finished(host.start(*flags, "--budget", 8)))
    result = finished(host.start(*flags, "--budget", 600, "--resume"))
    assert len(result["trials"]) == 2 and "budget_too_short" not in warnings(result)


@pytest.mark.parametrize(
    ("orders", "limit", "status", "cause"),
    [
        ("set_limit_status 4", "300:400", 1, "needs root"),
        ("set_limit_status 3", "300:400", 1, "not supported"),
        ("processes.1 1", "300:400", 1, "another tenant"),
        ("mig.1 1", "300:400", 1, "MIG"),
        ("", "100:400", 2, "200:700 W"),
    ],
)
def test_a_limit_that_must_not_be_set_is_refused_before_anything_starts(host, orders, limit, status, cause):
    host.driver.order(orders)
    assert cause in host.run("--power-limit", limit, status=status).stderr
    assert not host.lines("groups") and not host.limits_set() and not (host.folder / "run").exists()
    host.check_left_as_found()


@pytest.mark.parametrize(
    ("orders", "cause"), [("power_status.1 15", "fallen off"), ("processes.1 1", "another tenant")]
)
def test_a_failure_puts_the_limit_back(host, orders, cause):
    with host.start(*LIMIT) as process:
        host.await_lowered_limit(process)
        time.sleep(1)
        host.driver.order(orders)
        printed, progress = process.communicate(timeout=60)
    assert (process.returncode, json.loads(printed)["verdict"]) == (1, "unfinished") and cause in progress
    host.check_left_as_found()


def test_a_limit_that_outlived_its_guardian_blocks_a_search_until_it_is_restored(host):
    with host.start(*LIMIT) as process:
        host.await_lowered_limit(process)
        assert "holds it" in host.tokwatt.run("tune", "--restore", env=host.env, status=1).stdout
        host.driver.order("set_limit_status 15")
        process.kill()
        assert "NOT RESTORED" in process.communicate(timeout=60)[1]
    host.driver.order("set_limit_status 0")
    assert host.saved() == [uuid(1)]
    assert "tune --restore" in host.run(*LIMIT, "--resume", status=1).stderr
    restored = host.tokwatt.json("tune", "--restore", env=host.env)["restored"]
    assert restored == [{"uuid": uuid(1), "power_limit_w": 650, "failure": None}]
    host.check_left_as_found()


def test_the_guardian_runs_the_stop_command(host):
    with host.start(*LIMIT, "--serve", f"./serve {host.port} contained", "--stop", "touch stopped") as process:
        host.await_lowered_limit(process)
        process.kill()
        process.communicate(timeout=60)
    assert (host.folder / "stopped").exists()
    host.check_left_as_found()


def test_killed_at_random_moments_it_leaves_nothing_behind_and_resumes(host):
    """`./dev bench tune` sets TOKWATT_KILLS to 30."""
    chance = random.Random(1)
    flags = [*LIMIT, "--vary", "mode=a", "--trials", 4, "--resume"]
    searches = kills = lowered = 0
    while kills < KILLS:
        with host.start(*flags, out=f"run{searches}") as process:
            try:
                # Every other moment counts from a lowered limit, where there is most to lose.
                if kills % 2 == 0:
                    host.await_lowered_limit(process)
                process.communicate(timeout=chance.uniform(0, 4 if kills % 2 else 1.5))
                finished(process)
                searches += 1
            except subprocess.TimeoutExpired:
                lowered += host.lowered()
                process.send_signal([signal.SIGINT, signal.SIGTERM, signal.SIGKILL][kills % 3])
                # The guardian holds standard error until it is done.
                process.communicate(timeout=60)
                kills += 1
        host.check_left_as_found()
    result = finished(host.start(*flags, out=f"run{searches}"))
    host.check_left_as_found()
    first = json.loads((host.folder / "run0/tune.json").read_text())
    assert "resumed" in {deviation["code"] for deviation in first["deviations"]}
    assert len(result["trials"]) <= 4 and len(result["confirmation"]) == 4
    print(f"\n{kills} kills, {lowered} of them under a lowered limit, and {searches + 1} searches finished")
