"""`analyze`, the two studies and `diff` on real captures and on simulated runs."""

import csv
import json
import re
import shutil
import statistics

import pytest
from conftest import ROOT

H200 = ROOT / "examples" / "captures" / "h200-7b-20rps"
H100 = ROOT / "examples" / "captures" / "h100-0.5b-2rps"


@pytest.mark.parametrize(
    ("capture", "end_s", "j_per_token", "mean_covs"),
    [
        (H200, 450, 0.12399, {15: 0.0859, 30: 0.0602, 60: 0.0336, 120: 0.0259, 240: 0.0110}),
        (H100, 440, 0.34684, {30: 0.2103, 60: 0.1284, 120: 0.0776, 240: 0.0333}),
    ],
    ids=["h200", "h100"],
)
def test_figures_agree_with_an_independent_script(tokwatt, capture, end_s, j_per_token, mean_covs):
    span = ["--from", 30, "--to", end_s]
    (level,) = tokwatt.json("analyze", capture, *span)["levels"]
    assert level["energy"]["j_per_token"] == pytest.approx(j_per_token, rel=0.001)
    (rate,) = tokwatt.json("study", "window", capture, *span)["rates"]
    found = {duration["seconds"]: duration["mean_cov"] for duration in rate["durations"]}
    assert {seconds: found[seconds] for seconds in mean_covs} == pytest.approx(mean_covs, rel=0.01)
    assert found[480] is None


def test_latencies_are_those_of_the_request_log(tokwatt):
    with (H200 / "requests.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if 100 <= float(row["arrival_s"]) < 400]
    ttfts_ms = [1000 * (float(row["first_token_s"]) - float(row["arrival_s"])) for row in rows]
    (level,) = tokwatt.json("analyze", H200, "--from", 100, "--to", 400)["levels"]
    assert level["requests"]["ok"] == len(rows)
    assert level["ttft_ms"]["mean"] == pytest.approx(statistics.mean(ttfts_ms))
    assert level["ttft_ms"]["p99"] == pytest.approx(statistics.quantiles(ttfts_ms, n=100, method="inclusive")[98])
    assert level["ttft_ms"]["intervals"]["p90"]["low"] < level["ttft_ms"]["p90"]


@pytest.mark.parametrize(
    ("capture", "earliest_s", "latest_s", "fails"), [(H200, 90, 130, set()), (H100, 170, 240, {"stable"})]
)
def test_the_gate_opens_on_jittery_real_dies(tokwatt, capture, earliest_s, latest_s, fails):
    (level,) = tokwatt.json("analyze", capture, fails=fails)["levels"]
    assert level["warmup"]["outcome"] == "converged"
    assert earliest_s <= level["warmup"]["seconds"] <= latest_s
    (cell,) = tokwatt.json("study", "thermal", capture)["cells"]
    assert (cell["arm"], cell["throttle_clear_s"]) == ("cold", 0)
    assert cell["power_settle_s"] < cell["temperature_settle_s"] == cell["equilibration_s"] <= latest_s


def h200_with(folder, name, header, lines_of):
    """The H200 capture, with each row of one file rewritten."""
    shutil.copytree(H200, folder, dirs_exist_ok=True)
    with (H200 / name).open() as file:
        lines = [line for number, row in enumerate(csv.DictReader(file)) for line in lines_of(number, row)]
    (folder / name).write_text("\n".join([header, *lines, ""]))


def test_two_gpus_read_a_moment_apart_are_never_averaged(tokwatt):
    def both(_, row):
        return f"{row['time_s']},0,{row['power_w']}", f"{float(row['time_s']) + 0.003:.4f},1,78"

    h200_with(tokwatt.folder, "telemetry.csv", "time_s,board,power_w", both)
    assert "which GPU" in tokwatt.run("analyze", ".", status=2).stderr
    h200_with(tokwatt.folder, "telemetry.csv", "time_s,gpu_id,power_w", both)
    (level,) = tokwatt.json("analyze", ".", "--gpu", 0, "--from", 30, "--to", 450)["levels"]
    assert level["energy"]["j_per_token"] == pytest.approx(0.12399, rel=0.002)


def test_a_token_file_that_counts_twice_is_not_valid(tokwatt):
    def twice(_, row):
        return [f"{row['bin_start_s']},{row['tokens_received']}"] * 2

    h200_with(tokwatt.folder, "tokens.csv", "bin_start_s,tokens_received", twice)
    assert "far more tokens" in tokwatt.run("analyze", ".", status=3).stdout


def test_a_request_log_may_spell_success_as_python_does(tokwatt):
    def logged(number, row):
        return [f"{row['arrival_s']},{row['done_s']},{row['output_tokens']},None,{number % 5 > 0}"]

    h200_with(tokwatt.folder, "requests.csv", "arrival_s,done_s,output_tokens,error,success", logged)
    requests = tokwatt.json("analyze", ".", status=3)["levels"][0]["requests"]
    assert requests["ok"] == pytest.approx(4 * requests["failed"], abs=4)


def test_a_run_that_lacks_a_planned_level_is_not_valid_and_proves_no_equivalence(tokwatt):
    demo = ("measure", "--demo", "--warmup", 30, "--window", 30, "--seed", 1)
    tokwatt.run(*demo, "--rate", "20,30", "--out", "whole")
    tokwatt.run(*demo, "--rate", "20", "--out", "part")
    unproven = ("--fail-on", "unproven", "--min-effect", "50%")
    tokwatt.run("diff", "whole", "whole", *unproven)
    assert "both sides have" in tokwatt.run("diff", "whole", "part", *unproven, status=4).stdout
    tokwatt.run("export", "part", "--out", "csv")
    outline = tokwatt.folder / "csv" / "capture.json"
    outline.write_text(outline.read_text().replace('"planned_levels": 1', '"planned_levels": 2'))
    result = tokwatt.json("analyze", "csv", status=3)
    assert [deviation["code"] for deviation in result["deviations"]] == ["levels_missing"]


def test_a_capture_needs_only_time_and_power(tokwatt):
    shutil.copy(H200 / "requests.csv", tokwatt.folder)
    with (H200 / "telemetry.csv").open() as file:
        rows = [f"{row['time_s']},{row['power_w']}\n" for row in csv.DictReader(file)]
    (tokwatt.folder / "telemetry.csv").write_text("time_s,power_w\n" + "".join(rows))
    (level,) = tokwatt.json("analyze", ".", "--from", 30, "--to", 450)["levels"]
    assert level["energy"]["source"] == "power"
    assert level["energy"]["j_per_token"] == pytest.approx(0.12399, rel=0.003)
    assert tokwatt.json("study", "thermal", ".")["fixed_floor_s"] is None


@pytest.mark.parametrize("command", [["analyze"], ["study", "window"], ["study", "thermal"]], ids=" ".join)
def test_tables_fit_a_terminal(tokwatt, command):
    assert max(map(len, tokwatt.run(*command, H200).stdout.splitlines())) <= 100


@pytest.mark.parametrize("span", [["--from", 9000], ["--from", 50, "--to", 40], ["--to", "soon"]])
def test_a_span_that_selects_nothing_is_refused(tokwatt, span):
    assert "--to" in tokwatt.run("analyze", H200, *span, status=2).stderr


def test_both_studies_write_one_defaults_file(tokwatt):
    window = tokwatt.json("study", "window", H200, H100, "--defaults-out", "defaults.json")
    thermal = tokwatt.json("study", "thermal", H200, H100, "--defaults-out", "defaults.json")
    defaults = json.loads((tokwatt.folder / "defaults.json").read_text())
    assert defaults["window_s"] == window["window_s"] == 240
    assert defaults["fixed_warmup_s"] == thermal["fixed_floor_s"] == 240


def test_diff_tells_a_changed_server_from_a_repeat(tokwatt):
    def runs(name, seeds, *flags):
        arguments = ["--demo", "--rate", 5, "--warmup", 20, "--ramp", 0, "--window", 30, "--windows", 1, *flags]
        for seed in seeds:
            tokwatt.run("measure", *arguments, "--seed", seed, "--out", f"{name}{seed}")
        return ",".join(f"{name}{seed}" for seed in seeds)

    before, again = runs("before", [1, 2, 3]), runs("again", [4, 5, 6])
    capped = runs("capped", [7, 8, 9], "--demo-gpu", "capped")
    assert not tokwatt.json("diff", before, again)["different"]
    findings = {one["metric"]: one["finding"] for one in tokwatt.json("diff", before, capped, status=4)["comparisons"]}
    assert (findings["j_per_token"], findings["tpot_p50_ms"]) == ("better", "worse")
    tokwatt.run("diff", before, capped, "--min-effect", "50%")
    assert "run_to_run_unknown" in [one["code"] for one in tokwatt.json("diff", "before1", "again4")["warnings"]]
    assert "twice" in tokwatt.run("diff", "before1,before1", again, status=2).stderr


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(
            *(keys_in(inner) for key, inner in value.items() if key not in ("settings", "server_metrics", "prediction"))
        )
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_every_json_field_is_documented(tokwatt):
    demo = ["measure", "--demo", "--rate", 5, "--precision", "2%", "--goodput", "ttft:500", "--seed", 1]
    results = [tokwatt.json(*demo), tokwatt.json("diff", H200, H200)]
    results += [tokwatt.json("study", study, H200) for study in ("window", "thermal")]
    quoted = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / "result-json.md").read_text()))
    assert keys_in(results) - set(re.findall(r"\w+", quoted)) == set()
