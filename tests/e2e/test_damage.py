"""Runs and exports that were damaged, cut short, or killed as they began."""

import os
import shutil
import sqlite3
import struct
import subprocess
import time
import zlib

from conftest import ROOT

DEMO = ["measure", "--demo", "--concurrency", 4, "--warmup", 10, "--ramp", 5, "--window", 20, "--seed", 1, "--quiet"]
STORED = ROOT / "tests" / "recording" / "format-2"


def test_the_checksums_are_those_that_the_manual_describes():
    def number(value):
        return struct.pack("<q", value)

    database = sqlite3.connect(f"file:{STORED}/run.sqlite?mode=ro", uri=True)
    outline = database.execute("SELECT * FROM outline").fetchall()
    blocks = database.execute("SELECT * FROM blocks").fetchall()
    totals = database.execute("SELECT * FROM totals").fetchall()
    database.close()
    for part, position, document, checksum in outline:
        assert zlib.crc32(part.encode() + number(position) + document.encode()) == checksum
    key_sum = 0
    for block, kind, key, last_s, records, checksum in blocks:
        place = number(block) + kind.encode() + number(key)
        assert zlib.crc32(place + struct.pack("<d", last_s) + records) == checksum
        key_sum += zlib.crc32(place)
    assert totals == [(len(outline), sum(row[-1] for row in outline), len(blocks), key_sum, 0)]


def test_every_command_refuses_a_run_with_a_flipped_bit(tokwatt):
    file = shutil.copytree(STORED, tokwatt.folder / "run") / "run.sqlite"
    database = sqlite3.connect(file)
    (records,) = database.execute("SELECT records FROM blocks WHERE kind = 'tokens'").fetchone()
    database.close()
    content = bytearray(file.read_bytes())
    content[content.index(records[:40]) + 21] ^= 8
    file.write_bytes(content)
    for command in ("analyze run", "export run --out csv", "report run --out a.html", "measure --resume --out run"):
        assert "(tokens) does not match its checksum" in tokwatt.run(*command.split(), status=2).stderr


def test_an_export_that_was_cut_short_is_not_valid(tokwatt):
    tokwatt.run(*DEMO, "--out", "run")
    tokwatt.run("export", "run", "--out", "csv")
    # What is lost lies after the last window, so nothing else could show it.
    table = tokwatt.folder / "csv" / "telemetry.csv"
    os.truncate(table, table.stat().st_size - 30)
    result = tokwatt.json("analyze", "csv", fails={"no_fault"})
    (message,) = (warning["message"] for warning in result["warnings"] if warning["code"] == "export_not_whole")
    assert message.startswith("telemetry.csv has")


def test_a_run_killed_as_it_is_created_can_be_resumed_or_started_again(tokwatt):
    for attempt, delay_s in enumerate((0, 0, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032)):
        folder = tokwatt.folder / str(attempt)
        with tokwatt.start(*DEMO, "--out", folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not (folder.exists() and any(folder.iterdir())):
                pass
            time.sleep(delay_s)
            process.kill()
        resume = ["--resume"] if (folder / "run.sqlite").exists() else []
        assert tokwatt.json(*DEMO, "--out", folder, *resume)["levels"][0]["ended_by"] == "windows"
