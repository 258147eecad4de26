"""Prints the licences of all that the release holds: notices.py CONDA-FOLDER"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

CONDA = {
    "cli11": "CLI11",
    "fmt": "fmt",
    "libboost-headers": "Boost",
    "libopenssl-static": "OpenSSL",
    "nlohmann_json": "JSON for Modern C++",
    "yaml-cpp-static": "yaml-cpp",
    "zlib": "zlib",
}
DEBIAN = {
    "libsqlite3-dev": "SQLite",
    "libminizip-dev": "MiniZip",
    "emscripten": "Emscripten's run-time libraries, in the calculator",
}
NPM_BUILD_TOOLS = {"esbuild"}


def licences(conda: Path) -> Iterator[tuple[str, list[Path]]]:
    installed = [json.loads(file.read_text()) for file in conda.glob("conda-meta/*.json")]
    for package in map({package["name"]: package for package in installed}.__getitem__, CONDA):
        files = Path(package["extracted_package_dir"], "info", "licenses").rglob("*")
        yield (
            f"{CONDA[package['name']]} {package['version']} ({package['license']})",
            sorted(filter(Path.is_file, files)),
        )
    yield "libstdc++ and libgcc", sorted(conda.glob("share/licenses/gcc/RUNTIME*"))
    for name, title in DEBIAN.items():
        yield title, [Path("/usr/share/doc", name, "copyright")]
    for name, version in json.loads(Path("web/package.json").read_text())["dependencies"].items():
        if name not in NPM_BUILD_TOOLS:
            yield f"{name} {version}", sorted(Path("web/node_modules", name).glob("LICENSE*"))


def main(conda: Path) -> None:
    print("tokwatt is under the Apache License 2.0. Its program and pages also hold the works below.")
    for title, files in licences(conda):
        if not files:
            sys.exit(f"no licence was found for {title}")
        print(f"\n{'=' * 100}\n{title}\n{'=' * 100}", *(file.read_text() for file in files), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
