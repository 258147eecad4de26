"""Runs the commands that the manual shows, and follows its links."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import BINARY, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_shell_blocks_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-xc", "".join(blocks(page, "sh"))],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    if page.name == "tutorial.md":
        assert blocks(page, "text")[0] in done.stdout


def test_the_readme_shows_what_the_program_prints(tokwatt):
    assert tokwatt.run("analyze", ROOT / "examples/runs/h100-vllm-7b").stdout.startswith(blocks(PAGES[0], "text")[0])


def test_every_check_of_the_verdict_is_in_the_manual(tokwatt):
    (level,) = tokwatt.json("measure", "--demo", "--rate", 10, "--quick", "--seed", 1)["levels"]
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/verdict.md").read_text().split("## Warnings")[0], re.MULTILINE)
    assert sorted(listed) == sorted(check["name"] for check in level["conditions"] + level["unchecked"])


def test_every_page_is_linked_from_the_readme():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in PAGES[0].read_text()] == []


def test_commands_that_need_hardware_use_flags_that_exist(tokwatt):
    shown = [
        match
        for page in PAGES
        for block in blocks(page, "console")
        for match in re.findall(r"^\$ tokwatt ((?:study )?[a-z]+)([^|&#\n]*)", block.replace("\\\n", " "), re.MULTILINE)
    ]
    assert shown
    for command, arguments in shown:
        known = re.findall(r"--[\w-]+", tokwatt.run(*command.split(), "--help").stdout)
        assert set(re.findall(r"(?<= )--[\w-]+", arguments)) <= set(known), command + arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor
