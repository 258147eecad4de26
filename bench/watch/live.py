"""`watch` in real time, on the simulated server: live.py BUILD-FOLDER [agreement|cost]"""

import contextlib
import http.server
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

WINDOW_S = 90
RAMP_S = 10


@contextlib.contextmanager
def simulator(tokwatt: str) -> Iterator[dict[str, Any]]:
    with subprocess.Popen([tokwatt, "simulate", "--port", "0", "--json"], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")
        finally:
            process.terminate()


@contextlib.contextmanager
def troubled(url: str) -> Iterator[str]:
    """The two pages, as if the server restarted from 20 to 30 s and the exporter were down from 50 to 60."""
    started_s = time.monotonic()
    at_restart: dict[str, float] = {}

    def page(path: str) -> bytes | None:
        seconds = time.monotonic() - started_s
        with urllib.request.urlopen(url + path) as answer:
            text: str = answer.read().decode()
        if path != "/metrics":
            return None if 50 <= seconds < 60 else text.encode()
        values = {name: float(value) for name, value in (line.rsplit(" ", 1) for line in text.splitlines())}
        if 20 <= seconds < 30:
            at_restart.update({name: value for name, value in values.items() if name.endswith("_total")})
            return None
        return "".join(f"{name} {value - at_restart.get(name, 0)}\n" for name, value in values.items()).encode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = page(self.path)
            self.send_response(503 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_: object) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def start(tokwatt: str, command: str, url: str, *flags: object) -> subprocess.Popen[bytes]:
    words = [tokwatt, command, "--url", url, "--sensor", f"dcgm:{url}/gpu/metrics", "--json", "--quiet", *flags]
    return subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def agreement(tokwatt: str) -> bool:
    with simulator(tokwatt) as server, tempfile.TemporaryDirectory() as folder:
        phases = ["--idle", 0, "--warmup", "none", "--ramp", RAMP_S, "--window", WINDOW_S + 2, "--windows", 1]
        load = ["--concurrency", 16, "--input-len", "uniform:100:900", "--output-len", "uniform:50:350"]
        measuring = start(tokwatt, "measure", server["url"], *phases, *load, "--out", folder)
        time.sleep(RAMP_S + 1)
        with troubled(server["url"]) as other_url:
            watches = [start(tokwatt, "watch", url, "--duration", WINDOW_S) for url in (server["url"], other_url)]
            results = [json.loads(watch.communicate()[0]) for watch in watches]
        measured = json.loads(measuring.communicate()[0])["levels"][0]["energy"]["j_per_token"]
    errors: list[float] = [result["j_per_token"] / measured - 1 for result in results]
    for name, result, error in zip(["undisturbed", "a restart and an outage"], results, errors, strict=True):
        print(f"simulated, {name}: {result['coverage']:.1%} counted, J/token {error:+.2%} from measure's")
    return abs(errors[0]) <= 0.02 and abs(errors[1]) <= 0.03


def cost(tokwatt: str, build: Path) -> bool:
    with simulator(tokwatt) as server, tempfile.NamedTemporaryFile("w") as orders:
        print("gpus 8", file=orders, flush=True)
        driver = {"LD_LIBRARY_PATH": str(build / "stand-ins" / "nvml"), "TOKWATT_STAND_IN": orders.name}
        flags = ["--url", server["url"], "--gpu", "all", "--listen", "0", "--duration", str(WINDOW_S), "--json"]
        process = subprocess.Popen([tokwatt, "watch", *flags], env=os.environ | driver, stdout=subprocess.PIPE)
        time.sleep(WINDOW_S - 1)
        # Unlike the usage that wait4 gives, this leaves out the memory of the Python that forked it.
        peak_mb = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        _, status, usage = os.wait4(process.pid, 0)
    core_share = (usage.ru_utime + usage.ru_stime) / WINDOW_S
    print(f"8 GPUs of a stand-in driver: {core_share:.2%} of a core, {peak_mb:.1f} MB")
    return status == 0 and core_share < 0.01 and peak_mb < 30


def main(build: Path, part: str) -> None:
    tokwatt = str(build / "tokwatt")
    met = [part == "cost" or agreement(tokwatt), part == "agreement" or cost(tokwatt, build)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2] if len(sys.argv) > 2 else "")
