"""Holds every #include under src/ to the table of folders in docs/architecture.md: check_includes.py [CHECKOUT]"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PAGE = "docs/architecture.md"
TABLE = re.compile(r"^\| *Folder *\| *Its job *\| *May use *\|\n\|[-:| ]+\n((?:\|.*\n?)+)", re.MULTILINE)
NAME = re.compile(r"`([^`]+)`")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
CLI11_FOLDER = "cli"

Uses = dict[str, set[str]]


class TableError(Exception):
    """The table itself is wrong, so no include can be judged."""


def listed_uses(page: str) -> Uses:
    table = TABLE.search(page)
    if not table:
        raise TableError("there is no table with the columns Folder, Its job and May use")
    uses: Uses = {}
    for row in table[1].splitlines():
        cells = row.strip().split("|")[1:-1]
        for folder in NAME.findall(cells[0]):
            if folder in uses:
                raise TableError(f"`{folder}` has two rows")
            uses[folder] = set(NAME.findall(cells[-1]))
    for folder, used in uses.items():
        if unknown := sorted(used - uses.keys()):
            raise TableError(f"`{folder}` may use `{unknown[0]}`, which has no row")
    return uses


def allowed_uses(listed: Uses) -> Uses:
    """A folder may use itself, those listed and whatever they use."""
    try:
        lowest_first = list(graphlib.TopologicalSorter(listed).static_order())
    except graphlib.CycleError as error:
        raise TableError(f"the table is circular: {' uses '.join(reversed(error.args[1]))}") from error
    allowed: Uses = {}
    for folder in lowest_first:
        allowed[folder] = {folder}.union(*(allowed[used] for used in listed[folder]))
    return allowed


def include_fault(root: Path, folder: str, allowed: set[str], header: str, quoted: bool) -> str | None:
    path = PurePosixPath(header)
    if path.parts[0] in ("CLI", "CLI11.hpp"):
        return None if folder == CLI11_FOLDER else f"only `{CLI11_FOLDER}` may use CLI11"
    if "compat" in path.parts or (root / "compat" / path).is_file():
        return "compat/ is for programs written against a release; include the header that it forwards to"
    ours = (root / "src" / path).is_file()
    if ".." in path.parts or (quoted and not ours):
        return "name one of our headers by its path from src/, and any other in <>"
    if ours and str(path.parent) not in allowed:
        return f"`{folder}` may not use `{path.parent}`; move the code, or change the table in {PAGE}"
    return None


def faults(root: Path) -> Iterator[str]:
    allowed = allowed_uses(listed_uses((root / PAGE).read_text(encoding="utf-8")))
    for file in sorted((root / "src").rglob("*.[chi]*")):
        name, folder = file.relative_to(root), str(file.parent.relative_to(root / "src"))
        if folder not in allowed:
            yield f"{name}: its folder has no row in the table in {PAGE}; add one"
            continue
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
            include = INCLUDE.match(line)
            if include and (fault := include_fault(root, folder, allowed[folder], include[2], include[1] == '"')):
                yield f"{name}:{number}: {include[2]}: {fault}"


def main(checkout: str = ".") -> str | None:
    try:
        return "\n".join(faults(Path(checkout))) or None
    except TableError as error:
        return f"{PAGE}: {error}"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
