"""Stand-ins for power sensors, and a short measurement against them."""

import contextlib
import http.server
import json
import subprocess
import threading
import time

from conftest import ROOT
from verdict import LATE_OR_UNSTEADY, check_ending

SHORT = ["--idle", 0.6, "--warmup", "none", "--ramp", 0.8, "--window", 1.5, "--windows", 1]
LOAD = ["--concurrency", 2, "--input-len", 16, "--output-len", 8]


def uuid(gpu):
    return f"GPU-{gpu:08}-0000-0000-0000-000000000000"


def conditions(level):
    return {condition["name"]: condition for condition in level["conditions"]}


def warnings(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def replace(file, text):
    """A reader sees the old text or the new, and never half of it."""
    draft = file.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(file)


class Driver:
    """A driver library of tests/sensors. `order` changes its GPUs, also while they are being measured."""

    def __init__(self, folder, library, orders=""):
        self.file = folder / "orders"
        self.orders = ""
        self.env = {"LD_LIBRARY_PATH": str(ROOT / "build" / "stand-ins" / library), "TOKWATT_STAND_IN": str(self.file)}
        self.order(orders)

    def order(self, orders):
        self.orders += f"{orders}\n"
        replace(self.file, self.orders)


def measure(tokwatt, server, *flags, env=None, at=None, **expected):
    """Returns the result and the progress. `at` maps words of the progress to what is done when they appear.

    `expected` is as for `Tokwatt.run`. Unless it names a `status`, what a busy machine explains may fail.
    """
    at = dict(at or {})
    defaults = [word for pair in zip(SHORT[::2], SHORT[1::2], strict=True) if pair[0] not in flags for word in pair]
    arguments = ["measure", "--url", server["url"], *defaults, *LOAD, *flags, "--out", "run", "--json"]
    printed = tokwatt.folder / "printed.json"
    progress = ""
    with printed.open("w") as file, tokwatt.start(*arguments, env=env, stdout=file) as process:
        for line in process.stderr:
            progress += line
            for words in [words for words in at if words in line]:
                at.pop(words)()
    done = subprocess.CompletedProcess(arguments, process.returncode, printed.read_text(), progress)
    check_ending(done, **(expected if "status" in expected else {"may_fail": LATE_OR_UNSTEADY} | expected))
    assert not at, progress
    return json.loads(done.stdout), progress


@contextlib.contextmanager
def exporter(host, watts, period_s):
    """dcgm-exporter's default page. `watts` maps GPUs to their power; each is split in two MIG instances."""
    started_s = time.monotonic()

    def page():
        collected_s = (time.monotonic() - started_s) // period_s * period_s
        for gpu, power_w in watts.items():
            fields = {"POWER_USAGE": power_w, "TOTAL_ENERGY_CONSUMPTION": 1e9 + 1000 * power_w * collected_s}
            for name, value in (fields | {"GPU_TEMP": 55, "SM_CLOCK": 1980}).items():
                for instance in (1, 2):
                    labels = f'gpu="{gpu % 2}",UUID="{uuid(gpu)}",modelName="Stand-in GPU",Hostname="{host}"'
                    yield f'DCGM_FI_DEV_{name}{{{labels},GPU_I_ID="{instance}"}} {value:.0f}\n'

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = "".join(page()).encode()
            self.send_response(200 if self.path == "/metrics" else 404)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
