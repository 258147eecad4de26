"""The fixture's own checks of an ending, on a stored run whose first level is not stable."""

import pytest
from conftest import ROOT
from verdict import LATE, check_verdict

ANALYZE = ["analyze", ROOT / "tests" / "recording" / "format-1"]


@pytest.mark.parametrize("expected", [{"status": (0, 3)}, {"status": [3]}, {"status": 3, "may_fail": LATE}])
def test_a_choice_of_statuses_is_refused(tokwatt, expected):
    with pytest.raises(TypeError, match="one exit status"):
        tokwatt.json(*ANALYZE, **expected)


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({}, "exit status 3"),
        ({"may_fail": LATE}, "must not fail.*stable"),
        ({"fails": {"stable", "no_fault"}}, "no_fault"),
    ],
)
def test_another_verdict_than_the_one_named_fails_the_test(tokwatt, expected, message):
    with pytest.raises(AssertionError, match=message):
        tokwatt.json(*ANALYZE, **expected)


def test_the_exit_status_must_agree_with_the_verdict(tokwatt):
    result = tokwatt.json(*ANALYZE, may_fail={"stable"})
    with pytest.raises(AssertionError, match="the exit status is 0"):
        check_verdict(result, 0, may_fail={"stable"})
