"""A real Prometheus server on loopback."""

import contextlib
import json
import socket
import subprocess
import time
import urllib.parse
import urllib.request

from conftest import TOOLS

PROGRAMS = TOOLS / "prometheus" / "usr" / "bin"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def wait_for(condition, seconds=120):
    """Returns the first true value of `condition`, which may fail to connect until then."""
    deadline_s = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError):
            if value := condition():
                return value
        assert time.monotonic() < deadline_s
        time.sleep(0.1)


def query(url, expression):
    with urllib.request.urlopen(f"{url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}") as page:
        return [float(entry["value"][1]) for entry in json.load(page)["data"]["result"]]


@contextlib.contextmanager
def prometheus(folder, targets, rule_files=(), flags=()):
    """Yields its URL once it has scraped every target."""
    jobs = [{"job_name": "dcgm", "scrape_interval": "250ms", "static_configs": [{"targets": targets}]}]
    config = {"global": {"evaluation_interval": "1s"}, "scrape_configs": jobs, "rule_files": list(map(str, rule_files))}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = free_address()
    usual = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen([PROGRAMS / "prometheus", *usual, *flags, "--log.level=error"], cwd=folder) as process:
        try:
            wait_for(lambda: process.poll() is not None or sum(query(f"http://{address}", "up")) == len(targets))
            assert process.poll() is None
            yield f"http://{address}"
        finally:
            process.kill()
