"""How a test says what ending it expects, so that no test passes under either verdict."""

import json

# A busy machine can keep the client from sending on time.
LATE = frozenset({"client_on_schedule"})
# With a sensor it can also pause the readings, and make one part of a short window unlike the next.
LATE_OR_UNSTEADY = LATE | {"sensor_continuous", "stable"}


def unmet(level):
    return {condition["name"]: condition["detail"] for condition in level["conditions"] if not condition["met"]}


def check_verdict(result, status, fails=(), may_fail=()):
    """The conditions in `fails` failed in some level, no others but those in `may_fail` did, and `status` agrees."""
    assert result["levels"], "nothing was measured"
    failed = {name: detail for level in result["levels"] for name, detail in unmet(level).items()}
    unexpected = {name: detail for name, detail in failed.items() if name not in {*fails, *may_fail}}
    assert not unexpected, f"these conditions must not fail: {unexpected}"
    assert set(fails) <= failed.keys(), f"these conditions must fail: {set(fails) - failed.keys()}"
    for level in result["levels"]:
        assert level["valid"] == (not unmet(level)), "a level's verdict disagrees with its conditions"
    assert status == (3 if failed else 0), f"the exit status is {status}, and these conditions failed: {failed}"


def check_ending(done, status=None, fails=(), may_fail=()):
    """Holds a finished process to one exit `status` (by default 0), or its --json to `fails` and `may_fail`."""
    if status is not None and (not isinstance(status, int) or fails or may_fail):
        raise TypeError("name one exit status, or else the conditions that fail and those that may_fail")
    if fails or may_fail:
        assert done.stdout, done.stderr
        check_verdict(json.loads(done.stdout), done.returncode, fails, may_fail)
    else:
        assert done.returncode == (status or 0), f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
