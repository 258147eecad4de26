"""Runs the program, and turns keywords into its flags."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

from ._errors import BadInput, CheckFailed, CouldNotRun, MissingValue, NotValid, TokwattWarning

PROGRAM = Path(__file__).parent / "bin" / "tokwatt"

Document = dict[str, Any]
Word = str | float | os.PathLike[str]
Flag = Word | Iterable[Word] | Mapping[str, Any] | None

BAD_INPUT, NOT_VALID, CHECK_FAILED = 2, 3, 4
# Each item of a list gets the flag to itself. Any other flag takes a list as one word, with commas between.
REPEATED = {"a", "b", "catalog", "deployment", "goodput", "header", "price", "require", "sensor", "set", "vary"}


def flag_words(name: str, value: Flag) -> list[str]:
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or value is True:
        return [flag] if value else []
    if name == "extra_body" and isinstance(value, Mapping):
        value = json.dumps(value)
    if isinstance(value, Mapping):
        value = [f"{key}{':' if name == 'goodput' else '='}{spelt(item)}" for key, item in value.items()]
    several = name in REPEATED and isinstance(value, Iterable) and not isinstance(value, str)
    items = map(spelt, cast(Iterable[object], value) if several else [value])
    # With the sign, a value that starts with a dash is no flag. An empty one would take the next word.
    return [word for item in items for word in ([f"{flag}={item}"] if item else [flag, ""])]


def spelt(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(spelt, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def output_of(command: list[str]) -> tuple[int, str, str]:
    """The exit status, standard output and standard error. An interruption stops the program, which keeps its run."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        with subprocess.Popen([PROGRAM, *command], stdin=subprocess.DEVNULL, stdout=out, stderr=errors) as process:
            try:
                process.wait()
            except BaseException:
                process.send_signal(signal.SIGTERM)
                process.wait()
                raise
        out.seek(0)
        errors.seek(0)
        return process.returncode, out.read().decode(), errors.read().decode(errors="replace")


def failures_in(document: Document) -> list[str]:
    checks = document.get("requirements", {}).get("checks", [])
    return [f"{check['requirement']}: {check['detail']}" for check in checks if check["detail"]] + [
        *document.get("problems", [])
    ]


def invalidity_of(document: Document) -> str:
    conditions = [condition for level in document.get("levels", []) for condition in level["conditions"]]
    return "; ".join(["The result is not valid", *(one["detail"] for one in conditions if not one["met"])])


def warn(message: str) -> None:
    """Blames the nearest caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TokwattWarning, stacklevel=level)


def result_of(command: str, words: Iterable[Word], flags: Mapping[str, Flag]) -> tuple[int, Document]:
    """The exit status and the document. Raises for a command that gave no result, or that could not finish."""
    spelt_flags = [word for name, value in flags.items() for word in flag_words(name, value)]
    arguments = [f"./{word}" if word.startswith("-") else word for word in map(spelt, words)]
    status, printed, errors = output_of([command, *arguments, *spelt_flags, "--json"])
    document: Document = json.loads(printed) if printed.startswith("{") and status >= 0 else {}
    if status in (0, NOT_VALID, CHECK_FAILED) and document:
        return status, document
    said = [line.removeprefix("error: ") for line in errors.splitlines() if line.startswith("error: ")]
    error = document.get("error", {})
    message = error.get("message") or " ".join(said) or f"tokwatt ended with status {status}."
    kind = CouldNotRun if status != BAD_INPUT else MissingValue if error.get("kind") == "missing" else BadInput
    raise kind(message, document)


def run(command: str, words: Iterable[Word], flags: Mapping[str, Flag], check: bool = False) -> Document:
    status, document = result_of(command, words, flags)
    for warning in document["warnings"]:
        warn(warning["message"])
    failures = failures_in(document)
    if check and (failures or status == CHECK_FAILED):
        raise CheckFailed(" ".join(failures) or "The two sides differ.", document)
    if status == NOT_VALID:
        if check:
            raise NotValid(invalidity_of(document), document)
        warn(invalidity_of(document))
    for failure in failures:
        warn(failure)
    return document
