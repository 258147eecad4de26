"""A run knows each server that it measured, and what counts as a repeat."""

import json
import shlex
import shutil

import pytest
from conftest import BINARY
from mock_server import MockServer, warning_codes

STUDY = """\
name: s
study: compare
hypotheses: [x]
grid: {rates: [5]}
measure: {warmup: none, window: 60, allow-eos: true}
servers:
  - {name: a, measure: {deployment: "model=qwen2.5-7b,gpu=h100-sxm"}}
  - {name: b, measure: {deployment: "model=qwen3-8b,gpu=h200-sxm", allow-eos: false}}
"""
SHORT = ["measure", "--demo", "--warmup", "none", "--ramp", 10, "--window", 30, "--windows", 1]


def run_study(tokwatt, *flags, text=STUDY, **options):
    protocol = tokwatt.folder / "s.yaml"
    protocol.write_text(text)
    result = tokwatt.json("study", "run", protocol, "--seed", 1, "--out", "first", *flags, **options)
    protocol.unlink()
    shutil.move(tokwatt.folder / "first", tokwatt.folder / "st")
    return result


def test_two_unlike_servers_are_analysed_reported_and_calibrated_as_two(tokwatt):
    run_study(tokwatt, "--demo")
    result = tokwatt.json("analyze", "st")
    segments = [result["run"]["segments"][level["segment"]] for level in result["levels"]]
    assert [(one["server"], one["deployment"]["gpu"]) for one in segments] == [("a", "h100-sxm"), ("b", "h200-sxm")]
    a, b = (level["deployment"] for level in result["prediction"]["levels"])
    assert a.startswith("Qwen2.5 7B in bf16 on 1 x H100")
    assert b.startswith("Qwen3 8B in bf16 on 1 x H200")
    assert tokwatt.run("analyze", "st").stdout.count("Measured, and predicted for") == 2

    report = tokwatt.run("report", "st", "--markdown").stdout.replace("\\", "")
    assert f"a is modelled as {a}" in report
    assert f"b is modelled as {b}" in report

    done = tokwatt.run("calibrate", "st", "--score", "--json")
    assert done.stderr.count("Modelled as") == 2
    tpot_ms = {p["name"][0]: p["modelled"] for p in json.loads(done.stdout)["points"] if p["quantity"] == "tpot_ms"}
    predicted = [level["tpot_ms"]["predicted"] for level in result["prediction"]["levels"]]
    assert [tpot_ms["a"], tpot_ms["b"]] == pytest.approx(predicted, rel=0.03)

    tokwatt.run("export", "st", "--out", "csv")
    assert tokwatt.json("analyze", "csv")["run"]["segments"] == result["run"]["segments"]


@pytest.mark.parametrize("flags", [["--header", "X-A=b"], ["--extra-body", '{"seed": 1}'], ["--defaults", "d.json"]])
def test_a_report_needs_nothing_but_the_folder(tokwatt, flags):
    defaults = tokwatt.folder / "d.json"
    defaults.write_text('{"format": "tokwatt-defaults", "version": 1, "ramp_s": 5}')
    run_study(tokwatt, "--demo", *flags)
    defaults.unlink()
    report = tokwatt.run("report", "st", "--markdown").stdout
    assert "2 server settings compared" in report
    assert "no conclusion" not in report


def test_a_preset_replaces_the_gpu_that_the_run_names(tokwatt):
    tokwatt.run(*SHORT, "--rate", 5, "--seed", 1, "--deployment", "model=qwen2.5-7b,gpu=h100-sxm", "--out", "run")
    assert "H200" in tokwatt.run("calibrate", "run", "--score", "--preset", "1x-h200-sxm", "--json").stderr


@pytest.mark.parametrize("named", ["checkpoint", "checkpoint/config.json"])
def test_a_prediction_needs_no_file_that_the_deployment_named(tokwatt, named):
    config = tokwatt.folder / "checkpoint" / "config.json"
    config.parent.mkdir()
    shape = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "num_attention_heads": 32}
    config.write_text(json.dumps(shape | {"model_type": "llama", "vocab_size": 32000, "max_position_embeddings": 4096}))
    measured = tokwatt.json(*SHORT, "--rate", 5, "--seed", 1, "--deployment", f"model={named},gpu=l40s", "--out", "run")
    assert measured["prediction"]["levels"][0]["tpot_ms"]["predicted"] > 0
    config.write_text(config.read_text().replace("16,", "32,"))
    assert tokwatt.json("analyze", "run")["prediction"] == measured["prediction"]
    assert tokwatt.json("analyze", "run", "--deployment", f"model={named}")["prediction"] != measured["prediction"]
    shutil.rmtree(config.parent)
    assert tokwatt.json("analyze", "run")["prediction"] == measured["prediction"]


def test_each_server_gets_its_own_flags_and_is_recorded_at_its_own_address(tokwatt):
    def answer(exchange):
        exchange.answer_well(0.02)

    with MockServer(answer, models=[{"id": "one"}]) as a, MockServer(answer, models=[{"id": "two"}]) as b:
        (tokwatt.folder / "s.yaml").write_text(
            "name: s\nstudy: compare\nhypotheses: x\ngrid: {concurrencies: 1}\nthresholds: {metrics: ttft_p50_ms}\n"
            "measure: {sensor: none, idle: 0, warmup: none, ramp: 0, window: 1, windows: 1, allow-eos: true}\n"
            f"servers: [{{name: a, measure: {{url: '{a.url}'}}}},"
            f" {{name: b, measure: {{url: '{b.url}', allow-eos: false}}}}]\n"
        )
        with tokwatt.start("study", "run", "s.yaml", "--out", "st") as process:
            process.communicate()
    assert {request["body"].get("ignore_eos") for request in a.requests} == {None}
    assert {request["body"].get("ignore_eos") for request in b.requests} == {True}
    result = json.loads((tokwatt.folder / "st" / "result.json").read_text())
    assert [(one["url"], one["model"]) for one in result["run"]["segments"]] == [(a.url, "one"), (b.url, "two")]
    assert (result["run"]["url"], result["run"]["model"]) == (a.url, "one")


def test_levels_in_a_row_on_one_server_are_one_repeat(tokwatt):
    for seed, out in enumerate("abcd"):
        tokwatt.run(*SHORT, "--rate", "10,10,10", "--seed", seed, "--out", out)
    one = tokwatt.json("diff", "a", "b", "--fail-on", "never")
    assert {(c["runs_a"], c["runs_b"], c["run_to_run_known"]) for c in one["comparisons"]} == {(1, 1, False)}
    assert "run_to_run_unknown" in warning_codes(one)
    assert "workloads_differ" not in warning_codes(one)
    two = tokwatt.json("diff", "a,c", "b,d", "--fail-on", "never")
    assert {(c["runs_a"], c["runs_b"], c["run_to_run_known"]) for c in two["comparisons"]} == {(2, 2, True)}


def test_a_copy_or_an_export_of_a_run_is_no_repeat(tokwatt):
    for seed, out in [(1, "a"), (1, "twin"), (2, "b")]:
        tokwatt.run(*SHORT, "--rate", 10, "--seed", seed, "--out", out)
    shutil.copytree(tokwatt.folder / "a", tokwatt.folder / "copy")
    tokwatt.run("export", "a", "--out", "export")
    shutil.copytree(tokwatt.folder / "export", tokwatt.folder / "plain", ignore=shutil.ignore_patterns("*.json"))
    for other in ("./a/", "copy", "export", "plain"):
        assert f"a and {other} hold the same run" in tokwatt.run("diff", f"a,{other}", "b", status=2).stderr
    assert tokwatt.json("diff", "a,twin", "b", "--fail-on", "never")["comparisons"][0]["runs_a"] == 2


def test_diff_names_the_side_that_mixes_workloads(tokwatt):
    for seed, (out, flags) in enumerate({"a": [], "b": [], "other": ["--top-p", 0.9]}.items()):
        tokwatt.run(*SHORT, "--rate", 10, "--seed", seed, "--out", out, *flags)
    for name, sides in {"A": ["a,other", "b"], "B": ["a", "b,other"]}.items():
        warnings = tokwatt.json("diff", *sides, "--fail-on", "never")["warnings"]
        (said,) = [warning["message"] for warning in warnings if "own requests" in warning["message"]]
        assert f"side {name}'s own requests differ in extra_body" in said


@pytest.mark.parametrize(("change", "runs"), [("input-len: 2000", 2), ("windows: 1", 3)])
def test_a_resumed_study_pools_only_cells_that_asked_alike(tokwatt, change, runs):
    run_study(tokwatt, "--demo")
    changed = STUDY.replace("[5]", "[5], repeats: 3").replace("window: 60", f"window: 60, {change}")
    (tokwatt.folder / "s.yaml").write_text(changed)
    result = tokwatt.json("study", "run", "s.yaml", "--resume", "--out", "st")
    (diff,) = result["diffs"]
    assert {(one["runs_a"], one["runs_b"]) for one in diff["comparisons"]} == {(runs, runs)}
    assert ("cells_left_out" in warning_codes(result)) == (runs == 2)
    assert ("1 of the 3 cells of b" in tokwatt.run("report", "st", "--markdown").stdout) == (runs == 2)
    changes = [one["message"] for one in result["deviations"] if one["code"] == "setup_changed"]
    assert [change.split()[-1] in message for message in changes] == [True, True]


def test_a_deviation_can_be_added_when_the_defaults_file_is_gone(tokwatt):
    defaults = tokwatt.folder / "d.json"
    defaults.write_text('{"format": "tokwatt-defaults", "version": 1, "ramp_s": 5}')
    first = run_study(tokwatt, "--demo", "--defaults", "d.json")
    defaults.unlink()
    (tokwatt.folder / "s.yaml").write_text(STUDY)
    again = ["study", "run", "s.yaml", "--resume", "--out", "st"]
    second = tokwatt.json(*again, "--deviation", "A fan was replaced.")
    assert [one["message"] for one in second["deviations"] if one not in first["deviations"]] == ["A fan was replaced."]
    assert second["diffs"][0]["comparisons"] == first["diffs"][0]["comparisons"]
    (tokwatt.folder / "s.yaml").write_text(STUDY.replace("[5]", "[5, 6]"))
    assert "d.json" in tokwatt.run(*again, status=2).stderr


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--burstiness", 0.3], "how they arrive (Poisson and burstiness 0.3)"),
        (["--burstiness", "inf"], "how they arrive (Poisson and constant)"),
        (["--input-len", "uniform:200:312"], "input_len (256 and uniform:200:312)"),
        (["--prefix-len", 20], "prefix_len (0 and 20)"),
        (["--output-len", 260], "output_len (256 and 260)"),
        (["--output-len", 64], "output length (256 and 64 tokens)"),
        (["--top-p", 0.9], 'extra_body ({} and {"top_p":0.9})'),
        (["--input-len", 256, "--burstiness", "1.0", "--prefix-count", 3], None),
    ],
)
def test_diff_names_what_differs_in_the_requests(tokwatt, flags, named):
    tokwatt.run(*SHORT, "--rate", 10, "--seed", 1, "--out", "a")
    tokwatt.run(*SHORT, "--rate", 10, "--seed", 2, "--out", "b", *flags)
    warnings = tokwatt.json("diff", "a", "b", "--fail-on", "never")["warnings"]
    said = [warning["message"] for warning in warnings if warning["code"] == "workloads_differ"]
    assert said == ([f"At 10 req/s, the two sides' requests differ in {named}."] if named else [])


def cut_short(tokwatt, *flags, out="run"):
    """A run that its room for files stops in the first level. Returns what it printed."""
    script = f'ulimit -f 200; exec "$@" --out {shlex.quote(out)}'
    arguments = ["measure", "--demo", "--rate", 5, "--warmup", "none", "--seed", 1, *flags]
    return tokwatt.run("-c", script, "sh", BINARY, *arguments, executable="sh", status=1).stderr


def test_the_hint_to_resume_can_be_pasted(tokwatt):
    folder = "my run's $(id)"
    (hint,) = [line.split("add: ")[1] for line in cut_short(tokwatt, out=folder).splitlines() if "add: " in line]
    assert shlex.split(hint) == ["--resume", "--out", folder]


def test_a_resume_asks_for_the_extra_body_without_saying_that_none_of_it_is_kept(tokwatt):
    cut_short(tokwatt, "--extra-body", '{"seed": 3}')
    assert "not stored as it was typed" in tokwatt.run("measure", "--resume", "--out", "run", status=2).stderr
    result = tokwatt.json("measure", "--resume", "--out", "run", "--extra-body", '{"seed": 3}')
    assert result["run"]["settings"]["method"]["load"]["extra_body"] == {"seed": 3}


def test_a_resume_refuses_other_requests_but_not_another_layout_of_the_same(tokwatt):
    file = tokwatt.folder / "p.jsonl"
    records = [{"prompt": f"question {number}", "output_tokens": 200} for number in range(5)]
    file.write_text("\n".join(map(json.dumps, records)))
    cut_short(tokwatt, "--dataset-path", "p.jsonl")
    file.write_text(file.read_text().replace("question 3", "qvestion 3"))
    assert "p.jsonl are not those" in tokwatt.run("measure", "--resume", "--out", "run", status=2).stderr
    file.write_text(json.dumps(records, indent=2), encoding="utf-8-sig")
    assert "setup_changed" not in warning_codes(tokwatt.json("measure", "--resume", "--out", "run"))


def test_a_resume_discloses_another_deployment_and_takes_a_new_price(tokwatt):
    cut_short(tokwatt, "--deployment", "model=qwen2.5-7b,gpu=h100-sxm")
    again = ["--deployment", "model=qwen2.5-7b,gpu=h200-sxm", "--price-per-kwh", 0.2]
    result = tokwatt.json("measure", "--resume", "--out", "run", *again)
    (change,) = [deviation["message"] for deviation in result["deviations"] if deviation["code"] == "setup_changed"]
    assert 'deployment/gpu was "h100-sxm", is now "h200-sxm"' in change
    assert "H200" in result["prediction"]["deployment"]
    assert result["run"]["price_per_kwh"] == 0.2


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["measure", "--demo", "--api-key", "sk-SECRET"], "OPENAI_API_KEY"),
        (["measure", "--demo", "--api_key=sk-SECRET"], "OPENAI_API_KEY"),
        (["measure", "--demo", "--hf-token SECRET"], "--hf-token"),
        (["measure", "--demo", "-H", "Authorization: Bearer SECRET"], "-H"),
        (["measure", "--demo", "OPENAI_API_KEY=SECRET"], "no flag"),
        (["measure", "--demo", "http://u:SECRET@127.0.0.1:1"], "--url"),
        (["doctor", "--sensor", "http://u:SECRET@127.0.0.1:1"], "--sensor"),
        (["analyze", "http://u:SEC@RET@127.0.0.1:1/?key=SECRET"], "127.0.0.1:1"),
        (["study", "run", "s.yaml", "--password", "SECRET"], "--password"),
        (["measure", "--demo", "--rounds", 5, "--pause", 10], "--rounds, --pause"),
    ],
)
def test_an_error_never_repeats_a_secret(tokwatt, arguments, named):
    done = tokwatt.run(*arguments, "--json", status=2)
    assert named in done.stderr
    assert "RET" not in done.stderr + done.stdout
