"""tokwatt-mpi under real Open MPI."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from conftest import BINARY
from mock_server import BARE, MockServer, due_times, measure
from verdict import LATE, check_ending

PROGRAM = BINARY.with_name("tokwatt-mpi")
MPIRUN = """mpirun --allow-run-as-root --oversubscribe --bind-to none
    --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"""
ANOTHER_CLOCK = ["unshare", "--map-root-user", "--time", "--monotonic", "5000"]


def start(tokwatt, *flags, launcher_flags=(), last_rank_under=()):
    first_ranks = ["-n", "2", PROGRAM, "measure", *BARE, *map(str, flags)]
    command = [*MPIRUN.split(), *launcher_flags, *first_ranks, ":", "-n", "1", *last_rank_under, PROGRAM]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=tokwatt.folder, text=True, **pipes)


def finish(job):
    try:
        return job.communicate(timeout=120)
    finally:
        job.terminate()


def process_of_rank(job, rank):
    tasks = Path(f"/proc/{job.pid}/task").iterdir()
    children = (pid for task in tasks for pid in (task / "children").read_text().split())
    mark = f"OMPI_COMM_WORLD_RANK={rank}\0".encode()
    return next(int(pid) for pid in children if mark in Path(f"/proc/{pid}/environ").read_bytes())


@pytest.mark.parametrize("last_rank_under", [[], ANOTHER_CLOCK], ids=["one clock", "clocks 5000 s apart"])
def test_ranks_split_the_stream_that_one_process_would_send(tokwatt, last_rank_under):
    if last_rank_under and (os.geteuid() != 0 or subprocess.run([*last_rank_under, "true"]).returncode != 0):
        pytest.skip("this user cannot make a time namespace")
    flags = ["--rate", 80, "--seed", 3, "--output-len", "uniform:5:40", "--header", "X-Team=ours"]
    with MockServer(lambda exchange: exchange.answer_well(wait_s=0.05)) as server:
        own = ["--url", server.url, "--num-prompts", 40, "--threads", 2, "--out", "many", "--json"]
        job = start(tokwatt, *own, *flags, last_rank_under=last_rank_under)
        stdout, stderr = finish(job)
        check_ending(subprocess.CompletedProcess(job.args, job.returncode, stdout, stderr), may_fail=LATE)
        assert len({request["prompt"].split()[0] for request in server.requests}) == 40
        assert {request["headers"]["X-Team"] for request in server.requests} == {"ours"}
        (alone,) = measure(tokwatt, server, *flags, "--out", "one", count=40)["levels"]
    result = json.loads(stdout)
    (level,) = result["levels"]
    assert level["requests"]["ok"] == 40
    assert level["output_tokens"] == pytest.approx(alone["output_tokens"])
    assert 50 < level["ttft_ms"]["p50"] <= level["ttft_ms"]["p99"] < 60_000
    assert any("3 ranks sent the load" in event["message"] for event in result["deviations"])
    assert due_times(tokwatt, "many") == pytest.approx(due_times(tokwatt, "one"))


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_a_lost_rank_spoils_its_level_and_the_others_take_over(tokwatt, fate):
    loaded = threading.Event()
    with MockServer(lambda exchange: (loaded.set(), exchange.answer_well())) as server:
        flags = ["--url", server.url, "--rate", "15,200", "--num-prompts", 60, "--output-len", 8, "--out", "run"]
        job = start(tokwatt, *flags, launcher_flags=["--enable-recovery"] if fate == signal.SIGKILL else [])
        assert loaded.wait(60)
        os.kill(process_of_rank(job, 2), fate)
        finish(job)
    spoilt, after = tokwatt.json("analyze", "run", status=3)["levels"]
    assert not spoilt["valid"]
    assert "lost rank 2" in str(spoilt["conditions"])
    assert spoilt["requests"]["ok"] < 60
    assert after["requests"]["ok"] == 60
    assert "lost rank" not in str(after["conditions"])


def test_a_bad_flag_ends_every_rank(tokwatt):
    job = start(tokwatt, "--url", "http://127.0.0.1", "--rate", "fast")
    _, stderr = finish(job)
    assert job.returncode == 2
    assert stderr.count("error: --rate") == 1
