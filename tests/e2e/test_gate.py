"""--require, --markdown and --junit on simulated runs."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import BINARY, ROOT, Tokwatt

LOAD = ["measure", "--demo", "--rate", 20, "--precision", "2%", "--goodput", "ttft:500", "tpot:20", "--quiet"]
SHORT = ["measure", "--demo", "--warmup", 10, "--ramp", 5, "--window", 30, "--windows", 1, "--quiet"]
GATE = ["--require", "j_per_token<=+2%", "--require", "targets"]
CAPPED = ["--demo-power-limit", 400]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Three runs each of the usual GPU, of a capped one, and of the capped one with slightly longer answers."""
    tokwatt = Tokwatt(tmp_path_factory.mktemp("gate"))
    sides = {"usual": [], "capped": CAPPED, "longer": [*CAPPED, "--output-len", 270]}
    for number, (side, flags) in enumerate(sides.items()):
        for repeat in (1, 2, 3):
            tokwatt.run(*LOAD, *flags, "--seed", 10 * number + repeat, "--out", f"{side}{repeat}")
    return tokwatt


def diff(a, b):
    return ["diff", "--a", f"{a}1", f"{a}2", f"{a}3", "--b", f"{b}1", f"{b}2", f"{b}3"]


def outcomes(result):
    return [check["outcome"] for check in result["requirements"]["checks"]]


def test_a_saving_passes_and_its_reverse_fails(runs):
    saving = runs.json(*diff("usual", "capped"), *GATE)
    assert outcomes(saving) == ["passed", "passed"]
    assert saving["requirements"]["passed"] and saving["requirements"]["checks"][0]["high"] < 0
    reverse = runs.json(*diff("capped", "usual"), *GATE, status=4)
    assert outcomes(reverse) == ["failed", "passed"]
    assert not reverse["requirements"]["passed"]


def test_fail_on_keeps_its_default_alone_and_adds_to_requirements(runs):
    runs.run(*diff("usual", "capped"), status=4)
    runs.run(*diff("usual", "capped"), *GATE, "--fail-on", "different", status=4)
    runs.run(*diff("capped", "usual"), *GATE, "--fail-on", "never", status=4)


def test_a_changed_workload_never_passes_and_is_never_called_better(runs):
    result = runs.json(*diff("usual", "longer"), *GATE, status=4)
    assert outcomes(result) == ["failed", "failed"]
    assert result["requirements"]["checks"][0]["high"] < 0
    for form in ([], ["--markdown"]):
        printed = runs.run(*diff("usual", "longer"), "--fail-on", "never", *form).stdout
        assert "output_len (256 and 270)" in " ".join(printed.replace("\\", "").split())
        assert "better" not in printed.lower() and "worse" not in printed.lower()


def test_the_luck_of_drawn_lengths_is_no_changed_workload(tokwatt):
    served = {}
    for seed in range(1, 7):
        flags = ["--concurrency", 4, "--input-len", "exponential:300", "--seed", seed, "--out", seed]
        served[seed] = tokwatt.json(*SHORT, *flags)["levels"][0]["input_tokens_per_request"]
    shortest, longest = min(served, key=served.get), max(served, key=served.get)
    assert served[longest] > 1.1 * served[shortest]
    tokwatt.run("diff", shortest, longest, "--require", "tpot_p50_ms<=1000")


def test_a_rare_long_prompt_is_no_changed_workload(tokwatt):
    served = {}
    for seed in range(1, 7):
        flags = ["--rate", 10, "--input-len", "lognormal:150:600", "--output-len", 32, "--seed", seed, "--out", seed]
        served[seed] = tokwatt.json(*SHORT, *flags)["levels"][0]["input_tokens_per_request"]
    shortest, longest = min(served, key=served.get), max(served, key=served.get)
    assert served[longest] > 1.35 * served[shortest]
    tokwatt.run("diff", shortest, longest, "--require", "tpot_p50_ms<=1000")


def chats(answer="It is one watt for a second."):
    turns = ["What is a joule, in a few plain words?", answer, "And a kilowatt-hour?", "A thousand watts for an hour."]
    return json.dumps({"messages": [{"role": ("user", "assistant")[at % 2], "content": turns[at]} for at in range(4)]})


def trace(gap_ms=200):
    return "".join(f'{{"timestamp": {gap_ms * at}, "input_length": 64, "output_length": 30}}\n' for at in range(200))


CLOSED = "--concurrency 8 --output-len 32 --warmup 10 --ramp 5 --window 20 --windows 1"
FILES = {"a": chats(), "copy": chats(), "b": chats("It is one watt for a moment."), "t": trace(), "u": trace(201)}


@pytest.mark.parametrize(
    ("both", "a", "b", "named"),
    [
        (f"{CLOSED} --turns 3", "--think-time 1", "--think-time 1.1", "think_time (1 and 1.1)"),
        (f"{CLOSED} --turns 3", "--think-time 1", "--think-time fixed:1.0", None),
        (f"{CLOSED} --turns 3", "", "--context-len 8", "context_len (0 and 8)"),
        (CLOSED, "--turns 3", "--turns uniform:2:4", "turns (3 and uniform:2:4)"),
        (f"{CLOSED} --prefix-len uniform:0:1", "--prefix-count 2", "--prefix-count 4", "prefix_count (2 and 4)"),
        (CLOSED, "--image-size 64x64", "--image-size 64x66", "image_size (64x64 and 64x66)"),
        (CLOSED, "--images 1 --image-size 64x64", "--image-size 64X64", None),
        (f"{CLOSED} --api chat", "--dataset-path a", "--dataset-path b", "requests_sha256"),
        (f"{CLOSED} --api chat", "--dataset-path a", "--dataset-path copy", None),
        (f"{CLOSED} --api chat --dataset-path a", "", "--turns 1", "turns (the file's and 1)"),
        ("", "--trace t", "--trace u", "requests_sha256"),
        ("--trace t", "", "--trace-speed 1.02", "trace_speed"),
        ("--concurrency 8", "--num-prompts 100", "--num-prompts 200", "num_prompts (100 and 200)"),
    ],
)
def test_whatever_shapes_the_requests_bars_a_pass_but_a_seed_does_not(tokwatt, both, a, b, named):
    for name, text in FILES.items():
        (tokwatt.folder / name).write_text(text)
    for seed, flags in enumerate((a, b)):
        tokwatt.run("measure", "--demo", "--sensor", "none", *f"{both} {flags}".split(), "--seed", seed, "--out", seed)
    result = tokwatt.json("diff", 0, 1, "--goodput", "ttft:5000", "--require", "targets", status=4 if named else 0)
    (check,) = result["requirements"]["checks"]
    assert named in check["detail"] if named else check["outcome"] == "passed"


def test_a_plain_capture_is_held_to_its_lengths_and_the_rest_is_called_unknown(runs, tokwatt):
    for name in ("usual1", "capped1", "longer1"):
        tokwatt.run("export", runs.folder / name, "--out", name)
        (tokwatt.folder / name / "capture.json").unlink()
    passed = tokwatt.json("diff", "usual1", "capped1", *GATE[:2])
    assert "workload_unknown" in {warning["code"] for warning in passed["warnings"]}
    (check,) = tokwatt.json("diff", "usual1", "longer1", *GATE[:2], status=4)["requirements"]["checks"]
    assert "output length (256 and 270 tokens)" in check["detail"]


def test_a_run_on_both_sides_never_passes(runs):
    result = runs.json("diff", "usual1,usual2", "usual3,./usual1", *GATE, status=4)
    assert "hold the same run" in result["requirements"]["checks"][0]["detail"]


def test_another_rate_or_a_real_gpu_never_passes(runs):
    runs.run(*SHORT, "--rate", 30, "--seed", 1, "--out", "faster")
    result = runs.json("diff", "usual1", "faster", "--require", "ttft_p50_ms<=1000", status=4)
    assert "on one side only" in result["requirements"]["checks"][1]["detail"]
    assert "no level and metric in common" in runs.run("diff", "usual1", "faster", *GATE, status=4).stdout
    runs.run("diff", "usual1", "faster", *GATE, "--markdown", status=4)
    runs.run("diff", "usual1", "faster", status=2)
    real = ROOT / "examples" / "captures" / "h200-7b-20rps"
    assert "simulated" in runs.json("diff", real, "usual1", *GATE, status=4)["requirements"]["checks"][0]["detail"]


def test_an_absolute_limit_is_decided_by_the_interval(runs):
    at_rate = runs.json("analyze", "usual1")["levels"][0]["energy"]["j_per_token_at_rate"]
    low, value, high = at_rate["low"], at_rate["value"], at_rate["high"]
    limits = [f"<={high * 1.001}", f"<={value + 0.45 * (high - value)}", f"<={low * 0.999}", f">={low * 0.999}"]
    flags = [word for limit in [*limits, f"<={value}"] for word in ("--require", f"j_per_token{limit}")]
    result = runs.json("analyze", "usual1", *flags, status=4)
    assert outcomes(result) == ["passed", "undecided", "failed", "passed", "undecided"]
    # Five times the data shrink the interval to 1 / sqrt(5) = 0.447 of its width.
    assert [check["more_runs"] for check in result["requirements"]["checks"]] == [None, 4, None, None, None]
    assert "about 4 more runs" in " ".join(runs.run("analyze", "usual1", *flags, status=4).stdout.split())
    of_b = runs.json(*diff("usual", "capped"), "--require", f"j_per_token<={low}")["requirements"]["checks"][0]
    assert of_b["value"] == pytest.approx(runs.json(*diff("usual", "capped"), status=4)["comparisons"][0]["b"])


def test_missed_targets_fail_only_when_required(tokwatt):
    flags = [*SHORT, "--rate", 20, "--seed", 1, "--goodput", "ttft:5", "tpot:1"]
    lines = tokwatt.run(*flags, "--out", "a").stdout.splitlines()
    head = next(number for number, line in enumerate(lines) if "Targets" in line)
    assert "MISSED" in lines[head + 1]
    tokwatt.run(*flags, "--out", "b", "--require", "targets", "--junit", "gate.xml", status=4)
    assert (tokwatt.folder / "b" / "result.json").exists()
    assert ElementTree.parse(tokwatt.folder / "gate.xml").find("testsuite").get("failures") == "1"
    tokwatt.run("analyze", "b", "--require", "targets", "--goodput", "ttft:500")


def test_an_invalid_run_or_an_unknown_figure_never_passes(tokwatt):
    loose = ["--require", "tpot_p50_ms<=100000"]
    assert outcomes(tokwatt.json(*SHORT, "--rate", 80, "--seed", 1, "--out", "over", *loose, status=3)) == ["failed"]
    assert outcomes(tokwatt.json("diff", "over", "over", *loose, status=3)) == ["failed"]
    tokwatt.run(*SHORT, "--rate", 20, "--seed", 1, "--out", "fine", *loose)
    unknown = tokwatt.json("analyze", "fine", "--require", "j_per_turn<=1000", "--require", "targets", status=4)
    assert outcomes(unknown) == ["failed", "failed"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--require", "j_per_token"], "in quotes"),
        (["--require", "watts<=3"], "no metric 'watts'"),
        (["--require", "j_per_token<=102%"], "a sign and a %"),
        (["--require", "j_per_token<=+2"], "a sign and a %"),
        (["--require", "ttft_p99_ms<=1s"], "plain number"),
        (["--require", "j_per_token<=+2%"], "tokwatt diff"),
        (["--require", "targets"], "--goodput"),
        (["--junit", "notes.txt"], "another kind of file"),
    ],
)
def test_a_wrong_gate_is_refused_before_measuring(tokwatt, flags, cause):
    (tokwatt.folder / "notes.txt").write_text("mine")
    assert cause in tokwatt.run(*SHORT, "--rate", 1, "--out", "run", *flags, status=2).stderr
    assert not (tokwatt.folder / "run").exists()


def test_markdown_and_junit_say_what_failed(runs, tmp_path):
    printed = runs.run(*diff("capped", "usual"), *GATE, "--markdown", "--junit", tmp_path / "gate.xml", status=4).stdout
    assert printed.startswith("# tokwatt: NOT PASSED (simulated)\n")
    assert "**failed**" in next(line for line in printed.splitlines() if "&lt;=+2%" in line)
    cases = ElementTree.parse(tmp_path / "gate.xml").iter("testcase")
    assert {case.get("name"): case.find("failure") is not None for case in cases} == {
        "j_per_token<=+2% at 20 req/s": True,
        "targets at 20 req/s": False,
        "valid": False,
    }
    alone = runs.run("analyze", "usual1", "--require", "targets", "--markdown").stdout
    assert alone.startswith("# tokwatt: passed (simulated)\n") and "| 20 req/s" in alone


def test_any_text_leaves_the_junit_report_well_formed(runs, tokwatt):
    tokwatt.run(*SHORT, "--rate", 20, "--extra-body", '{"stop": "]]><!-- & \\uffff"}', "--seed", 1, "--out", "odd")
    tokwatt.run("diff", runs.folder / "usual1", "odd", *GATE, "--junit", "gate.xml", status=4)
    assert '{"stop":"]]><!-- & ?"}' in ElementTree.parse(tokwatt.folder / "gate.xml").find(".//failure").text


def test_the_example_job_fails_a_regression(tmp_path):
    shutil.copy(ROOT / "examples" / "ci" / "gate.sh", tmp_path)
    done = subprocess.run(
        ["./gate.sh", "tokwatt measure --demo --demo-power-limit 400", "tokwatt measure --demo"],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"},
        capture_output=True,
    )
    assert done.returncode == 4, done.stderr
    assert "NOT PASSED" in (tmp_path / "gate.md").read_text()
