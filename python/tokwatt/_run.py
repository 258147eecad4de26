"""A run or a capture as DataFrames."""

from __future__ import annotations

import os
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ._program import Document, Flag, result_of, run

if TYPE_CHECKING:
    from pandas import DataFrame

TEXT = ("label", "failed_conditions", "warmup_outcome", "outcome", "error", "chunk_gaps", "phase", "uuid")
COUNTS = ("level", "window", "conversation", "turn", "turns", "http_status")
TYPES = dict.fromkeys(TEXT, "string") | dict.fromkeys(COUNTS, "Int64") | {"targets_met": "boolean"}
# An export puts an apostrophe before text that a spreadsheet would run.
GUARD = r"((?:^|;) *)'"


def read_table(file: Path) -> DataFrame:
    import pandas

    # A run that was stopped before its first level has no levels.
    if not file.stat().st_size:
        return pandas.DataFrame()
    table = pandas.read_csv(file, dtype=TYPES, keep_default_na=False, na_values=[""], encoding_errors="replace")
    for column in table.columns.intersection(["label", "error", "uuid"]):
        table[column] = table[column].str.replace(GUARD, r"\1", regex=True)
    return table


class Run:
    """`result` is what `analyze` gives. The tables are those of `export`, and are read when one is first used."""

    def __init__(self, path: str | os.PathLike[str], **flags: Flag) -> None:
        self.path = Path(path).absolute()
        self.result: Document = run("analyze", [self.path], flags)
        self._flags = flags

    def __repr__(self) -> str:
        return f"tokwatt.Run({str(self.path)!r})"

    @property
    def levels(self) -> DataFrame:
        """A row for each level of the result."""
        return self._tables["levels"]

    @property
    def requests(self) -> DataFrame:
        """Every request, the warm-up's too. Those whose `phase` is "window" are the ones that the result counts."""
        return self._tables["requests"]

    @property
    def telemetry(self) -> DataFrame:
        """Every reading of the metered GPUs, with its `level` and `phase`."""
        return self._tables["telemetry"]

    @cached_property
    def _tables(self) -> dict[str, DataFrame]:
        try:
            import pandas
        except ImportError as error:
            raise ImportError("tokwatt's tables need pandas: pip install pandas") from error
        with tempfile.TemporaryDirectory() as folder:
            result_of("export", [self.path], {**self._flags, "out": folder})
            tables = {name: read_table(Path(folder, f"{name}.csv")) for name in ("levels", "requests", "telemetry")}
        requests, telemetry = tables["requests"], tables["telemetry"]
        requests["arrival_utc"] = pandas.to_datetime(requests["arrival_utc"], utc=True)
        started_unix_s = self.result["run"]["started_unix_s"] or float("nan")
        telemetry["time_utc"] = pandas.to_datetime(
            telemetry["time_s"].astype(float) + started_unix_s, unit="s", utc=True
        )
        return tables


def load(path: str | os.PathLike[str], **flags: Flag) -> Run:
    """Opens a run or a capture. It takes the flags of `export`, such as `gpu=`, `from_=` and `price_per_kwh=`."""
    return Run(path, **flags)
