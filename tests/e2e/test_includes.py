"""The lint step that holds includes to the table of folders, on small trees of its own."""

import subprocess
import sys

import pytest
from conftest import ROOT

TABLE = """\
| Folder | Its job | May use |
|---|---|---|
| `base` | Errors, and no `cli` | |
| `plan/cost`, `net` | Two folders in one row | `base` |
| `plan/search` | Searching | `plan/cost` |
| `later` | A row with no folder yet | `net` |
| `cli` | Flags | `plan/search`, `later` |
"""
FILES = {
    "src/base/error.hpp": "#include <string>\n",
    "src/net/url.hpp": '#include <sys/socket.h>\n#include "base/error.hpp"\n',
    "src/plan/cost/step.hpp": '// #include "cli/flags.hpp"\n',
    "src/plan/search/plan.hpp": '#include "base/error.hpp"\n#include "plan/cost/step.hpp"\n',
    "src/cli/flags.hpp": '#include <CLI/CLI.hpp>\n#include "net/url.hpp"\n',
    "compat/plan/step.hpp": '#include "plan/cost/step.hpp"\n',
    "docs/architecture.md": f"# Architecture\n\n{TABLE}\nMore text.\n",
}


def check(folder, changes):
    for name, text in (FILES | changes).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    done = subprocess.run([sys.executable, ROOT / "scripts/check_includes.py", folder], capture_output=True, text=True)
    return done.returncode, done.stderr


def test_a_folder_may_use_those_listed_and_whatever_they_use(tmp_path):
    assert check(tmp_path, {}) == (0, "")


@pytest.mark.parametrize(
    ("folder", "line", "fault"),
    [
        ("base", '#include "cli/flags.hpp"', "`base` may not use `cli`"),
        ("net", '#include "plan/cost/step.hpp"', "`net` may not use `plan/cost`"),
        ("plan/cost", "  #  include <plan/search/plan.hpp>", "`plan/cost` may not use `plan/search`"),
        ("base", '#include "../cli/flags.hpp"', "by its path from src/"),
        ("base", '#include "error.hpp"', "by its path from src/"),
        ("net", "#include <CLI/App.hpp>", "only `cli` may use CLI11"),
        ("cli", '#include "plan/step.hpp"', "compat/ is for"),
        ("cli", "#include <compat/plan/step.hpp>", "compat/ is for"),
    ],
)
def test_a_bad_include_is_named_with_its_line(tmp_path, folder, line, fault):
    status, printed = check(tmp_path, {f"src/{folder}/new.cpp": f"#include <vector>\n{line}\n"})
    assert status == 1
    assert printed.startswith(f"src/{folder}/new.cpp:2: ")
    assert fault in printed


@pytest.mark.parametrize("file", ["src/watch/page.cpp", "src/plan/plan.hpp", "src/net/tls/context.hpp", "src/main.cpp"])
def test_a_folder_needs_a_row(tmp_path, file):
    status, printed = check(tmp_path, {file: ""})
    assert status == 1
    assert printed.startswith(f"{file}: its folder has no row")


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        (TABLE.replace("`cli` | |", "`cli` | `later` |"), "circular: base uses later uses net uses base"),
        (TABLE.replace("`later` |\n", "`sooner` |\n"), "`cli` may use `sooner`, which has no row"),
        (TABLE + "| `net` | Again | `cli` |\n", "`net` has two rows"),
        (TABLE.replace("May use", "Uses"), "there is no table"),
    ],
    ids=["circular", "unknown folder", "two rows", "no table"],
)
def test_a_bad_table_is_refused(tmp_path, table, fault):
    status, printed = check(tmp_path, {"docs/architecture.md": table})
    assert status == 1
    assert fault in printed
