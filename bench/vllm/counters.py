"""Writes vLLM's and tokwatt watch's counters beside the wall clock, until it is stopped: counters.py URL..."""

import contextlib
import csv
import re
import sys
import time
import urllib.request

NAMES = [
    "vllm:prefix_cache_hits_total",
    "vllm:prefix_cache_queries_total",
    "vllm:prompt_tokens_cached_total",
    "vllm:prompt_tokens_total",
    "vllm:num_preemptions_total",
    "tokwatt_energy_joules_total",
    "tokwatt_output_tokens_total",
]


def read(url: str) -> str:
    with urllib.request.urlopen(f"{url}/metrics", timeout=2) as page:
        return str(page.read().decode())


def main(urls: list[str]) -> None:
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["unix_s", *NAMES])
    while True:
        with contextlib.suppress(OSError):  # a server that is starting
            pages = "\n".join(read(url) for url in urls)
            totals = [sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)", pages, re.M))) for name in NAMES]
            table.writerow([time.time(), *totals])
            sys.stdout.flush()
        time.sleep(0.25)


if __name__ == "__main__":
    main(sys.argv[1:])
