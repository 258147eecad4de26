"""A function for each command. `tokwatt COMMAND --help` lists its flags.

With `check=True`, a result that is not valid or fails a requirement raises. Otherwise it is returned, with a warning.
"""

from ._program import Document, Flag, Word, run


def measure(*, check: bool = False, **flags: Flag) -> Document:
    """Drives load at a server, or with `demo=True` at a simulated one."""
    return run("measure", [], flags, check)


def analyze(source: Word, *, check: bool = False, **flags: Flag) -> Document:
    """J/token, latency and the verdict of a run or a capture."""
    return run("analyze", [source], flags, check)


def diff(*sides: Word, check: bool = False, **flags: Flag) -> Document:
    """Compares two runs, or the lists `a=` and `b=`."""
    return run("diff", sides, flags, check)


def study(kind: Word, *sources: Word, check: bool = False, **flags: Flag) -> Document:
    """`kind` is window or thermal, with runs; or run, with a protocol."""
    return run("study", [kind, *sources], flags, check)


def tune(*, check: bool = False, **flags: Flag) -> Document:
    """Searches a server's settings and power limit for the least energy within the targets."""
    return run("tune", [], flags, check)


def watch(**flags: Flag) -> Document:
    """Counts a serving GPU's energy and tokens. It returns after `duration=`."""
    return run("watch", [], flags)


def doctor(**flags: Flag) -> Document:
    """What this machine and a server can measure."""
    return run("doctor", [], flags)


def plan(**flags: Flag) -> Document:
    """Predicts the memory, speed and energy of a model on some hardware."""
    return run("plan", [], flags)


def compare(**flags: Flag) -> Document:
    """Ranks layouts and hardware for a model."""
    return run("compare", [], flags)


def recommend(**flags: Flag) -> Document:
    """Finds the deployments that meet latency targets."""
    return run("recommend", [], flags)


def calibrate(*sources: Word, **flags: Flag) -> Document:
    """Fits the planner's constants to measurements."""
    return run("calibrate", sources, flags)


def catalog(*subject: Word, **flags: Flag) -> Document:
    """The models and hardware that the planner knows."""
    return run("catalog", subject, flags)


def export(source: Word, **flags: Flag) -> Document:
    """Writes a run as CSV files in `out=`."""
    return run("export", [source], flags)


def report(*sources: Word, **flags: Flag) -> Document:
    """Writes the report `out=`."""
    return run("report", sources, flags)


def page(**flags: Flag) -> Document:
    """Writes the calculator `out=`."""
    return run("page", [], flags)


def bundle(*sources: Word, **flags: Flag) -> Document:
    """Writes the zip `out=`, which others can verify."""
    return run("bundle", sources, flags)


def verify(file: Word, *, check: bool = True, **flags: Flag) -> Document:
    """Checks a bundle's hashes, and recomputes its figures."""
    return run("verify", [file], flags, check)
