"""The measurements of separate pools in data/calibration/pools.csv."""

import csv
import math

from held_out import DATA

Row = dict[str, str]


def read_rows() -> list[Row]:
    with (DATA / "pools.csv").open() as table:
        return list(csv.DictReader(table))


def pool_of(flag: str) -> dict[str, int]:
    pairs = (item.partition("=") for item in flag.split(","))
    return {"tp": 1, "dp": 1, "ep": 0} | {name: int(value or 1) for name, _, value in pairs}


def clients_of_a_replica(row: Row) -> int:
    decode = pool_of(row["decode"])
    return math.ceil(int(row["concurrency"]) / decode["workers"] / decode["dp"])
