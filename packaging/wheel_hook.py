"""Puts the program into the wheel: the one that TOKWATT_PROGRAM names, or else a new build of this checkout."""

import os
import platform
import re
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def built_program(root: Path) -> Path:
    # pip's isolation would hide the system's modules from the compilers that are written in Python.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(["bash", root / "dev", "build"], env=environment, check=True)
    return root / "build" / "tokwatt"


class ProgramHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        given = os.environ.get("TOKWATT_PROGRAM")
        program = Path(given).resolve() if given else built_program(Path(self.root))
        # The program needs nothing but glibc, so its newest symbol says where it runs.
        glibc = max(map(int, re.findall(rb"GLIBC_2\.(\d+)\0", program.read_bytes())))
        build_data["tag"] = f"py3-none-manylinux_2_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"][str(program)] = "tokwatt/bin/tokwatt"
        if (notices := program.with_name("THIRD-PARTY-LICENSES")).exists():
            build_data["extra_metadata"][str(notices)] = notices.name
        if version == "editable":
            link = Path(self.root, "python", "tokwatt", "bin", "tokwatt")
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(program)
            del build_data["force_include"][str(program)]
