"""The `tokwatt` command: this process becomes the program."""

import os
import sys

from ._program import PROGRAM


def main() -> None:
    os.execv(PROGRAM, ["tokwatt", *sys.argv[1:]])


if __name__ == "__main__":
    main()
