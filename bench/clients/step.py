"""One client at one load against the paced server: what it cost, and how far its times are from the true ones."""

import contextlib
import http.client
import json
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clients import BUILD, ENVIRONMENT, Client, Offer

SERVER_CPU, *CLIENT_CPUS = sorted(os.sched_getaffinity(0))
PATIENCE_S = 300


@dataclass(frozen=True)
class Load:
    streams: int
    gap_s: float = 0.025
    tokens: int = 128
    steady_s: float = 4

    @property
    def rate(self) -> float:
        return self.streams / (self.tokens * self.gap_s)

    @property
    def requests(self) -> int:
        return self.streams + round(self.rate * self.steady_s)

    @property
    def chunks_per_s(self) -> float:
        return self.streams / self.gap_s


@dataclass(frozen=True)
class Outcome:
    chunks_per_s: float
    cores: float
    peak_streams: int
    peak_mb: float
    ttft_errors_ms: list[float]
    """Empty unless every request succeeded."""
    sent_unix_s: list[list[float]]
    """Each answer's first and last token, by the server."""

    @property
    def cpu_us_per_chunk(self) -> float:
        return 1e6 * self.cores / self.chunks_per_s


def percentile(values: list[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1] if values else float("inf")


@contextlib.contextmanager
def started(command: list[Any], cpus: list[int], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Runs it on those CPUs, and ends it with all that it has started."""
    pinned = ["taskset", "-c", ",".join(map(str, cpus)), *map(str, command)]
    with subprocess.Popen(pinned, env=ENVIRONMENT, process_group=0, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def get(port: int, path: str) -> str:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def family(pid: int) -> list[int]:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def cpu_s(pid: int) -> float:
    # The kernel's number for a process's CPU clock, which counts nanoseconds where /proc counts ticks.
    return sum(time.clock_gettime(~member << 3 | 2) for member in family(pid))


@dataclass(frozen=True)
class Reading:
    """The client's CPU clock, and the server's counts."""

    time_s: float
    cpu_s: float
    requests: int
    chunks: int
    bytes: int
    open: int

    def since(self, earlier: "Reading") -> "Reading":
        risen = {name: value - getattr(earlier, name) for name, value in vars(self).items()}
        return Reading(**risen | {"open": max(self.open, earlier.open)})


@dataclass(frozen=True)
class Session:
    """A client that is running against a server of its own."""

    port: int
    process: subprocess.Popen[bytes]
    output: Path

    def reading_at(self, requests: int) -> Reading:
        deadline_s = time.monotonic() + PATIENCE_S
        while (progress := json.loads(get(self.port, "/progress")))["requests"] < requests:
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                raise RuntimeError(f"{self.process.args!r} stopped:\n{self.output.read_text()[-3000:]}")
            time.sleep(0.05)
        return Reading(time.monotonic(), cpu_s(self.process.pid), **progress)

    def between(self, first_request: int, last_request: int) -> Reading:
        before = self.reading_at(first_request)
        return self.reading_at(last_request).since(before)

    def answers(self) -> list[list[float]]:
        """When each request arrived, and when its first and last token were sent."""
        log: list[list[float]] = json.loads(get(self.port, "/log"))
        return log

    def peak_mb_at_exit(self) -> float:
        return os.wait4(self.process.pid, 0)[2].ru_maxrss * 1024 / 1e6


@contextlib.contextmanager
def session(program: Path, flags_for_port: Callable[[int], str], gap_s: float, folder: Path) -> Iterator[Session]:
    with started([BUILD / "bench" / "paced_server", gap_s], [SERVER_CPU], stdout=subprocess.PIPE) as server:
        assert server.stdout
        port = int(server.stdout.readline())
        command = [program, *flags_for_port(port).split()]
        with (
            open(folder / "output", "w") as output,
            started(command, CLIENT_CPUS, cwd=folder, stdout=output, stderr=output) as process,
        ):
            yield Session(port, process, folder / "output")


def run_step(client: Client, load: Load, folder: Path) -> Outcome:
    """CPU is counted only while all streams are open, so neither start-up nor reporting is charged to a chunk."""

    def flags(port: int) -> str:
        return client.flags(Offer(port, load.rate, load.requests, load.tokens))

    with session(client.program, flags, load.gap_s, folder) as running:
        steady = running.between(load.streams, load.requests)
        peak_mb = running.peak_mb_at_exit()
        answers = running.answers()

    reported_s = client.ttfts_s(folder)
    true_s = [first_s - arrived_s for arrived_s, first_s, _ in answers]
    pairs = zip(reported_s, true_s[-load.requests :], strict=True) if len(reported_s) == load.requests else ()
    return Outcome(
        chunks_per_s=steady.chunks / steady.time_s,
        cores=steady.cpu_s / steady.time_s,
        peak_streams=steady.open,
        peak_mb=peak_mb,
        ttft_errors_ms=[1000 * abs(reported - true) for reported, true in pairs],
        sent_unix_s=[answer[1:] for answer in answers],
    )
