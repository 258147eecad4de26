"""tokwatt from Python: a function for each command, and `load` for a run as DataFrames.

A function takes the command's own arguments, and its flags as keywords. It returns the JSON document.
"""

from importlib.metadata import version

from ._commands import (
    analyze,
    bundle,
    calibrate,
    catalog,
    compare,
    diff,
    doctor,
    export,
    measure,
    page,
    plan,
    recommend,
    report,
    study,
    tune,
    verify,
    watch,
)
from ._errors import BadInput, CheckFailed, CouldNotRun, Error, MissingValue, NotValid, TokwattWarning
from ._program import PROGRAM, Document, Flag
from ._run import Run, load

__version__ = version("tokwatt")

__all__ = [
    "PROGRAM", "BadInput", "CheckFailed", "CouldNotRun", "Document", "Error", "Flag", "MissingValue", "NotValid", "Run",
    "TokwattWarning", "analyze", "bundle", "calibrate", "catalog", "compare", "diff", "doctor", "export", "load",
    "measure", "page", "plan", "recommend", "report", "study", "tune", "verify", "watch",
]  # fmt: skip
