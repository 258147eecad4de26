"""`cmake --install`, as a shell and another CMake project then use it."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BINARY, ROOT

RELEASE = ROOT / "tests" / "release"


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was then moved."""
    folder = tmp_path_factory.mktemp("installed")
    for component in ("program", "libraries"):
        run("cmake", "--install", ROOT / "build", "--prefix", folder / "staged", "--component", component)
    return (folder / "staged").rename(folder / "moved")


def built(project, prefix, folder):
    """The build folder of a CMake project, built from a copy outside the checkout."""
    shutil.copytree(project, folder / "project")
    run("cmake", "-S", "project", "-B", "built", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)
    run("cmake", "--build", "built", cwd=folder)
    return folder / "built"


@pytest.mark.parametrize("project", [ROOT / "examples" / "library", RELEASE / "example"], ids=["today's", "released"])
def test_an_outside_project_links_the_planner_and_the_analysis(tokwatt, prefix, project):
    assert not [file for file in prefix.rglob("*.cmake") if str(ROOT) in file.read_text()]
    capture = ROOT / "examples" / "captures" / "h200-7b-20rps"
    measured, planned = run(built(project, prefix, tokwatt.folder) / "example", capture).splitlines()
    assert measured == f"{tokwatt.json('analyze', capture)['levels'][0]['energy']['j_per_token']:.6f} J/token"
    flags = ["plan", "--model", "llama-3.1-70b", "--gpu", "h100-sxm", "--gpus", "4", "--tp", "4", "--json"]
    assert json.loads(planned)["serving"] == json.loads(run(prefix / "bin" / "tokwatt", *flags))["serving"]


def test_what_was_renamed_or_moved_works_by_its_released_name(tmp_path, prefix):
    assert run(built(RELEASE / "old_names", prefix, tmp_path) / "old_names") == "every old name works\n"


def test_each_released_header_compiles_alone_and_has_its_names(prefix):
    def errors(line):
        header, *names = line.split()
        source = header.replace("/", "_") + ".cpp"
        (prefix / source).write_text(f'#include "{header}"\n' + "".join(f"using tokwatt::{name};\n" for name in names))
        # With paths that are the same in every run, ccache compiles only what a change reaches.
        command = ["ccache", "c++", "-std=c++20", "-fsyntax-only", "-Iinclude/tokwatt", "-c", source]
        done = subprocess.run(command, cwd=prefix, capture_output=True, text=True)
        return f"{header}:\n{done.stderr[:2000]}" if done.returncode else ""

    released = (RELEASE / "headers.txt").read_text().splitlines()
    assert len(released) == 101
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        assert not "".join(pool.map(errors, released))


def test_an_installed_header_includes_only_installed_ones(prefix):
    folder = prefix / "include" / "tokwatt"
    includes = [
        (str(header.relative_to(folder)), included)
        for header in folder.rglob("*.hpp")
        for included in re.findall(r'^#include "(.+)"', header.read_text(), re.MULTILINE)
    ]
    assert includes
    assert not [(header, included) for header, included in includes if not (folder / included).is_file()]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("me", ["measure"]),
        ("study w", ["window"]),
        ("measure --rate 2 --sen", ["--sensor"]),
        ("study window runs/a --js", ["--json"]),
        ("doctor --api ''", ["completions", "chat", "embeddings"]),
        ("measure --out ''", []),
        ("analyze ''", []),
    ],
)
def test_bash_completes_commands_flags_and_choices(typed, offered):
    script = f"""source {ROOT}/packaging/completions/tokwatt
                 COMP_WORDS=(tokwatt {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                 _tokwatt; echo "${{COMPREPLY[@]}}" """
    assert run("bash", "-c", script, env={"PATH": f"{BINARY.parent}:{os.environ['PATH']}"}).split() == offered
