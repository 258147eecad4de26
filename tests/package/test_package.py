"""What `./dev package` leaves in dist/, used as on another machine. That task runs these."""

import json
import os
import re
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
TOOLS = Path(os.environ.get("TOKWATT_TOOLS", Path.home() / ".cache" / "tokwatt"))
OLD_GLIBC = TOOLS / "release" / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_the_binary_needs_only_glibc_2_28():
    dynamic = run("readelf", "--dynamic", "--version-info", DIST / "tokwatt")
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", dynamic))) <= 28
    needed = set(re.findall(r"NEEDED.*\[(.*?)\.so", dynamic))
    assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64"}
    assert not re.search("RPATH|RUNPATH", dynamic)
    assert str(ROOT).encode() not in (DIST / "tokwatt").read_bytes()


@pytest.mark.parametrize(
    ("pattern", "unpack"), [("*.tar.gz", ["tar", "-xf", "{}"]), ("*.deb", ["dpkg-deb", "-x", "{}", "."])]
)
def test_the_main_job_runs_from_the_package_on_glibc_2_28(tmp_path, pattern, unpack):
    (package,) = DIST.glob(pattern)
    run(*(word.format(package) for word in unpack), cwd=tmp_path)
    (prefix,) = tmp_path.iterdir()
    assert (prefix / "bin" / "tokwatt").read_bytes() == (DIST / "tokwatt").read_bytes()
    assert "OpenSSL" in (prefix / "share" / "doc" / "tokwatt" / "THIRD-PARTY-LICENSES").read_text()
    assert (prefix / "share" / "bash-completion" / "completions" / "tokwatt").exists()
    program = [OLD_GLIBC / "ld-2.28.so", "--library-path", OLD_GLIBC, prefix / "bin" / "tokwatt"]

    def tokwatt(arguments):
        return json.loads(run(*program, *arguments.split(), "--json", cwd=tmp_path, env={}))

    result = tokwatt("measure --demo --rate 10 --precision 2% --seed 1 --out run")
    assert result["levels"][0]["energy"]["j_per_token"] > 0
    assert tokwatt("analyze run") == result
    assert tokwatt("plan --model llama-3.1-70b --gpu h100-sxm --gpus 4 --tp 4")["serving"]["tpot_ms"] > 0
    with subprocess.Popen([*program, "simulate", "--port", "0", "--json"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")
            short = "--concurrency 2 --output-len 16 --idle 2 --warmup none --ramp 1 --window 6 --windows 1"
            live = tokwatt(f"measure --url {address['url']} --sensor {address['sensor']} {short}")
        finally:
            server.terminate()
    assert live["levels"][0]["energy"]["j_per_token"] > 0


def test_the_wheel_is_for_glibc_2_28_and_holds_the_program_and_the_licences():
    (wheel,) = DIST.glob("tokwatt-*.whl")
    assert int(re.search(r"-py3-none-manylinux_2_(\d+)_x86_64", wheel.name)[1]) <= 28
    with zipfile.ZipFile(wheel) as files:
        assert files.read("tokwatt/bin/tokwatt") == (DIST / "tokwatt").read_bytes()
        assert {"LICENSE", "THIRD-PARTY-LICENSES"} <= {Path(name).name for name in files.namelist()}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_it_into_a_new_environment(tmp_path, source):
    """From git, pip compiles the last commit."""
    url = next(DIST.glob("*.whl")).as_uri() if source == "wheel" else f"git+file://localhost{ROOT}"
    venv.create(tmp_path / "venv", with_pip=True)
    python = tmp_path / "venv" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", f"tokwatt[pandas] @ {url}", "pytest", cwd=tmp_path)
    subprocess.run([python, "-m", "pytest", ROOT / "tests" / "python"], cwd=tmp_path, check=True)
