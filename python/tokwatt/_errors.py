"""The program's exit statuses as exceptions."""

from typing import Any


class Error(Exception):
    """Its message is the program's. `document` is what the program printed, which may be a whole result."""

    def __init__(self, message: str, document: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.document = document or {}


class CouldNotRun(Error, RuntimeError):
    """Exit status 1: an unreachable server, a full disk."""


class BadInput(Error, ValueError):
    """Exit status 2: a wrong flag or file, or a layout that does not fit."""


class MissingValue(BadInput):
    """Exit status 2: the catalog lacks a figure, which `set=` can give."""


class NotValid(Error):
    """Exit status 3: the result is in `document`, but a level is not valid. Raised only with `check=True`."""


class CheckFailed(Error):
    """Exit status 4: a requirement did not pass, or a bundle did not verify. Raised only with `check=True`."""


class TokwattWarning(UserWarning):
    """One of a document's `warnings`, or word that its result is not valid."""
