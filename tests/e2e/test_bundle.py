"""`bundle` and `verify`: what comes through, what is left out, and what an alteration does."""

import csv
import hashlib
import json
import shlex
import shutil
import struct
import subprocess
import zipfile

import pytest
from bundles import files_in, numbers_in
from conftest import ROOT, Tokwatt

H200 = ROOT / "examples" / "captures" / "h200-7b-20rps"
STORED = ROOT / "tests" / "release" / "runs"
RESULT = "runs/first/result.json"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The folder of the run `first`, and of first.zip."""
    tokwatt = Tokwatt(tmp_path_factory.mktemp("bundled"))
    flags = "--demo --concurrency 4,8 --warmup 5 --ramp 1 --window 20 --windows 1 --goodput ttft:500 tpot:20"
    tokwatt.run("measure", *flags.split(), "--note", "-a 'note'", "--out", "first")
    tokwatt.run("bundle", "first", "--out", "first.zip")
    return tokwatt.folder


def rezipped(tokwatt, files, rehash=True):
    if rehash:
        lines = [
            f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items() if name != "SHA256SUMS"
        ]
        files = files | {"SHA256SUMS": "".join(lines)}
    with zipfile.ZipFile(tokwatt.folder / "changed.zip", "w") as archive:
        archive.mkdir("runs")
        for name, data in files.items():
            archive.writestr(name, data)
    return "changed.zip"


def test_a_bundle_holds_the_result_and_the_command_that_repeats_it(tokwatt, made):
    found = tokwatt.json("verify", made / "first.zip")
    assert found["verified"] and found["figures"] > 200 and found["files"] == 3
    assert "does not show who measured" in tokwatt.run("verify", made / "first.zip").stdout
    shutil.unpack_archive(made / "first.zip", tokwatt.folder)
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tokwatt.folder, check=True)
    original = tokwatt.json("analyze", made / "first")
    assert tokwatt.json("analyze", "runs/first") == original
    assert json.loads((tokwatt.folder / RESULT).read_text()) | {"prediction": original["prediction"]} == original
    again = tokwatt.json(*shlex.split(found["runs"][0]["command"])[1:])
    assert (again["levels"], again["run"]["note"]) == (original["levels"], "-a 'note'")


@pytest.mark.parametrize("redact", [[], ["--redact"]], ids=["whole", "redacted"])
def test_old_runs_studies_and_captures_keep_every_figure(tokwatt, redact):
    shutil.copytree(STORED / "interrupted", tokwatt.folder / "resumed")
    tokwatt.run("measure", "--resume", "--out", "resumed")
    real = ROOT / "examples" / "runs" / "h100-7b-10rps-precision"
    sources = {STORED / "compare": 0, STORED / "interrupted": 3, "resumed": 0, H200: 0, real: 0}
    runs = tokwatt.json("bundle", *sources, "--out", "all.zip", *redact)["runs"]
    assert tokwatt.json("verify", "all.zip")["runs"] == runs
    files = files_in(tokwatt.folder / "all.zip")
    for run, (source, status) in zip(runs, sources.items(), strict=True):
        bundled = json.loads(files[f"{run['folder']}/result.json"])
        assert numbers_in(bundled["levels"]) == numbers_in(tokwatt.json("analyze", source, status=status)["levels"])
        assert run["valid"] == (status == 0)
    shutil.unpack_archive(tokwatt.folder / "all.zip", tokwatt.folder)
    tokwatt.run("report", runs[0]["folder"], "--out", "study.md")
    if not redact:
        tokwatt.run(*shlex.split(runs[0]["command"])[1:], "--dry-run")
        assert json.loads(files["runs/compare/study.json"])["diffs"][0]["comparisons"]


@pytest.mark.parametrize("redact", [[], ["--redact"]], ids=["whole", "redacted"])
def test_a_search_keeps_its_saving_and_its_command(tokwatt, redact):
    search = (
        "tune --demo --power-limit 400:500 --vary max-num-seqs=64 --rate 5 --goodput tpot:20 --trials 4 --repeats 2"
    )
    tuned = tokwatt.json(*search.split(), "--warmup", 10, "--ramp", 0, "--window", 30, "--seed", 1, "--out", "run")
    (run,) = tokwatt.json("bundle", "run", "--out", "run.zip", *redact)["runs"]
    tokwatt.run("verify", "run.zip")
    bundled = json.loads(files_in(tokwatt.folder / "run.zip")[f"{run['folder']}/tune.json"])
    assert bundled["saving"] and (bundled["saving"], bundled["best"]) == (tuned["saving"], tuned["best"])
    again = csv.DictReader(tokwatt.run(*shlex.split(run["command"])[1:], "--csv").stdout.splitlines())
    assert [float(row["j_per_token_value"]) for row in again] == [
        one["j_per_token"]["value"] for one in tuned["trials"]
    ]


def altered(files, name, change):
    document = json.loads(files[name])
    change(document)
    return files | {name: json.dumps(document).encode()}


def lower_energy(result):
    result["levels"][1]["energy"]["j_per_token"] *= 0.999999


ALTERATIONS = {
    "energy/j_per_token is": lambda files: altered(files, RESULT, lower_energy),
    "a list of 1": lambda files: altered(files, RESULT, lambda result: result["levels"].pop()),
    "simulated is false": lambda files: altered(files, RESULT, lambda result: result.update(simulated=False)),
    "warnings is missing": lambda files: altered(files, RESULT, lambda result: result.pop("warnings")),
    "does not come from": lambda files: altered(files, RESULT, lambda result: result.update(saving=0.5)),
    "command is": lambda files: altered(files, "manifest.json", lambda one: one["runs"][0].update(command="true")),
    "gives a field twice": lambda files: (
        files | {RESULT: files[RESULT].replace(b'"j_per_token": ', b'"j_per_token": 0.01, "j_per_token": ', 1)}
    ),
    "valid is missing": lambda files: altered(
        altered(files, RESULT, lambda result: result.pop("valid")),
        "manifest.json",
        lambda manifest: manifest.update(tokwatt_version="0.1.0"),
    ),
    "no part of a bundle": lambda files: files | {"runs/first/report.html": b"0.01 J/token"},
    "damaged": lambda files: (
        files | {"runs/first/run.sqlite": files["runs/first/run.sqlite"].replace(b'"ttft_ms":500', b'"ttft_ms":900')}
    ),
    "cannot read runs/first/result.json": lambda files: {name: data for name, data in files.items() if name != RESULT},
}


@pytest.mark.parametrize("problem", ALTERATIONS)
def test_an_alteration_fails_even_with_its_hashes_redone(tokwatt, made, problem):
    files = ALTERATIONS[problem](files_in(made / "first.zip"))
    found = tokwatt.json("verify", rezipped(tokwatt, files), status=4)
    assert not found["verified"]
    assert len(found["problems"]) == 1 and problem in found["problems"][0]


def test_hashes_are_checked_and_zipping_again_does_no_harm(tokwatt, made):
    files = files_in(made / "first.zip")
    tokwatt.run("verify", rezipped(tokwatt, files, rehash=False))
    from_windows = files["SHA256SUMS"].replace(b"  ", b" *").replace(b"\n", b"\r\n")
    tokwatt.run("verify", rezipped(tokwatt, files | {"SHA256SUMS": from_windows}, rehash=False))
    spaced = rezipped(tokwatt, files | {RESULT: files[RESULT] + b" "}, rehash=False)
    assert tokwatt.json("verify", spaced, status=4)["problems"] == [f"{RESULT} does not match its hash."]
    assert "has no hash" in tokwatt.run("verify", rezipped(tokwatt, files | {"SHA256SUMS": ""}, False), status=4).stdout


@pytest.mark.parametrize("name", ["../escaped", "runs/../../escaped", "{folder}/escaped", "..\\escaped"])
def test_a_path_that_leaves_the_folder_is_refused(tokwatt, made, name):
    archive = rezipped(tokwatt, files_in(made / "first.zip") | {name.format(folder=tokwatt.folder): b"x"})
    assert "may leave its folder" in tokwatt.run("verify", archive, status=2, env={"TMPDIR": tokwatt.folder}).stderr
    assert [file.name for file in tokwatt.folder.iterdir()] == [archive]


def test_what_is_too_large_or_no_bundle_is_refused(tokwatt, made):
    whole = (made / "first.zip").read_bytes()
    size_at = whole.rindex(b"PK\x01\x02") + 24
    for cause, data in {
        "limit of 2 GiB": whole[:size_at] + struct.pack("<I", 3 << 30) + whole[size_at + 4 :],
        "is damaged": whole[:size_at] + struct.pack("<I", 10) + whole[size_at + 4 :],
        "other than deflate": whole[: size_at - 14] + struct.pack("<H", zipfile.ZIP_BZIP2) + whole[size_at - 12 :],
        "cut short": whole[:-30],
    }.items():
        (tokwatt.folder / "bad.zip").write_bytes(data)
        assert cause in tokwatt.run("verify", "bad.zip", status=2).stderr
    assert "it is a folder" in tokwatt.run("verify", made / "first", status=2).stderr
    assert "not a bundle" in tokwatt.run("verify", rezipped(tokwatt, {"notes.txt": b""}), status=2).stderr
    assert ".zip" in tokwatt.run("bundle", made / "first", "--out", "notes.txt", status=2).stderr
    assert "--force" in tokwatt.run("bundle", made / "first", "--out", "changed.zip", status=2).stderr
