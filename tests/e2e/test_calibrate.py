"""calibrate on each kind of source, and the prediction beside a run."""

import json
import statistics

import pytest
from conftest import ROOT, Tokwatt

SEVEN_B = ("--model", "qwen2.5-7b", "--gpu", "h100-sxm", "--max-num-seqs", 256, "--max-num-batched-tokens", 2048)
DEPLOYMENT = ("--deployment", "model=qwen2.5-7b,gpu=h100-sxm,max_num_seqs=256,max_num_batched_tokens=2048")
A100 = ROOT / "examples" / "a100-points.csv"
# What the throughput calculator prints for its thirteen points, in tok/s.
CALCULATOR = [11.5, 21.7, 20.0, 17.1, 2110, 34.1, 32.3, 29.2, 1768, 55.0, 287, 47.5, 7.1]


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def column(result, field, quantity=None):
    return [point[field] for point in result["points"] if quantity in (None, point["quantity"])]


def test_reference_gives_the_calculators_figures(tokwatt):
    result = tokwatt.json("calibrate", "--constants", "reference")
    assert column(result, "modelled") == pytest.approx(CALCULATOR, rel=0.03)
    assert "inferred" in codes(result)
    # One prefill point pins the MFU and the other the routing cost, so each is far off when it is left out.
    dense, experts = column(result, "left_out_error", "prefill_tokens_per_s")
    assert abs(dense) > 0.15 and abs(experts) > 0.15
    assert max(map(abs, column(result, "left_out_error", "decode_tokens_per_s"))) < 0.25


@pytest.mark.parametrize("setting", ["launch_ms=2", "mtp_acceptance=0.7", "gb10.bandwidth_gb_per_s=300"])
def test_set_changes_the_table_and_its_leave_one_out(tokwatt, setting):
    before, after = (tokwatt.json("calibrate", "--constants", "reference", *more) for more in ([], ["--set", setting]))
    for field in ("modelled", "left_out"):
        assert column(after, field) != pytest.approx(column(before, field), rel=0.02)


def test_the_shipped_constants_are_the_fit_to_the_public_measurements(tokwatt):
    result = tokwatt.json("calibrate", timeout=1200)
    shipped = json.loads((ROOT / "data" / "calibration" / "default.json").read_text())
    stale = "run: tokwatt calibrate --out data/calibration/default.json"
    assert shipped["constants"] == pytest.approx(result["constants"], rel=0.03), stale
    errors = result["errors"]["left_out"]
    for quantity, figures in shipped["accuracy"].items():
        assert figures["median"] == pytest.approx(errors[quantity]["median"], abs=0.01), stale
    # What docs/accuracy.md reports, with a little room.
    most = {"tpot_ms": 0.09, "ttft_ms": 0.17, "power_w": 0.095, "j_per_token": 0.11}
    assert all(errors[quantity]["median"] < limit for quantity, limit in most.items()), errors
    most = {"sglang on nvidia": 0.15, "sglang on amd": 0.23, "trtllm on nvidia": 0.15, "vllm on amd": 0.09}
    assert result["software"].keys() == most.keys()
    for software, own in result["software"].items():
        median = own["errors"]["left_out"]["tpot_ms"]["median"]
        assert own["errors"]["modelled"]["tpot_ms"]["median"] < median < most[software], software
        assert shipped["by_software"][software]["accuracy"]["tpot_ms"]["median"] == pytest.approx(median, abs=0.01)
        assert {point["group"] for point in own["points"]} <= result["left_out_constants"].keys()
    assert errors["weights_gib"]["mean"] < 0.015 and errors["kv_pool_gib"]["mean"] < 0.03
    assert errors["tpot_ms"]["median"] > result["errors"]["modelled"]["tpot_ms"]["median"]


def test_a_fit_serves_every_rate_that_it_saw_served(tokwatt):
    result = tokwatt.json("calibrate", A100, "--out", "all.json")
    assert column(result, "modelled", "tpot_ms") == pytest.approx(column(result, "measured", "tpot_ms"), rel=0.15)
    plan = tokwatt.json(
        "plan", "--model", "qwen2.5-0.5b", "--gpu", "a100-pcie-40", "--rate", 75, "--constants", "all.json"
    )
    assert not plan["serving"]["overloaded"]


PAST_THE_API_SERVER = pytest.mark.xfail(
    strict=True, reason="a known miss (docs/accuracy.md): this host served more than the shipped API server streams"
)


@pytest.mark.parametrize("at", [0, 1, 2, pytest.param(3, marks=PAST_THE_API_SERVER)])
def test_any_three_a100_points_predict_the_fourth(tokwatt, at):
    header, *rows = A100.read_text().splitlines()
    (tokwatt.folder / "three.csv").write_text("\n".join([header, *rows[:at], *rows[at + 1 :]]) + "\n")
    tokwatt.run("calibrate", "three.csv", "--out", "three.json")
    model, gpu, rate, *_, power_w, j_per_token = rows[at].split(",")
    serving = tokwatt.json("plan", "--model", model, "--gpu", gpu, "--rate", rate, "--constants", "three.json")[
        "serving"
    ]
    assert serving["power_w"] == pytest.approx(float(power_w), rel=0.15)
    # The command's own left-out figure is that of a fit which never saw the row.
    left_out = tokwatt.json("calibrate", A100)
    assert column(left_out, "left_out", "power_w")[at] == pytest.approx(serving["power_w"], rel=0.03)
    assert serving["j_per_token"] == pytest.approx(float(j_per_token), rel=0.15)
    assert not serving["overloaded"]


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    """A folder with a probe of the simulated server, its constants.json, and a run at two rates."""
    tokwatt = Tokwatt(tmp_path_factory.mktemp("probed"))
    tokwatt.run("measure", "--demo", "--probe", *DEPLOYMENT, "--seed", 1, "--out", "probe")
    tokwatt.calibration = tokwatt.json("calibrate", "probe")
    tokwatt.measured = tokwatt.json(
        "measure",
        "--demo",
        "--rate",
        "4,25",
        "--warmup",
        60,
        "--windows",
        1,
        *DEPLOYMENT,
        "--seed",
        2,
        "--out",
        "rates",
    )
    return tokwatt


def test_a_probe_predicts_rates_that_it_did_not_visit(probed):
    for level in probed.measured["levels"]:
        plan = probed.json("plan", *SEVEN_B, "--rate", level["rate"], "--constants", "constants.json")
        assert "simulated" in codes(plan)
        assert plan["serving"]["tpot_ms"] == pytest.approx(level["tpot_ms"]["mean"], rel=0.05)
        assert plan["serving"]["j_per_token"] == pytest.approx(
            level["energy"]["j_per_token_at_rate"]["value"], rel=0.05
        )
    errors = {stage: figures["tpot_ms"]["median"] for stage, figures in probed.calibration["errors"].items() if figures}
    assert errors["modelled"] < errors["left_out"] < errors["before"]


def test_a_probe_of_a_real_h100_predicts_rates_that_it_did_not_visit(tokwatt):
    runs = ROOT / "examples" / "runs"
    tokwatt.run("calibrate", runs / "h100-7b-probe", *SEVEN_B)
    levels = tokwatt.json("analyze", runs / "h100-7b-rates", *DEPLOYMENT, "--constants", "constants.json")[
        "prediction"
    ]["levels"]
    errors = [level[quantity]["error"] for level in levels for quantity in ("tpot_ms", "j_per_token")]
    assert errors == pytest.approx([0] * 4, abs=0.03)


def test_a_run_shows_what_plan_predicts(probed):
    assert (
        json.loads((probed.folder / "rates" / "result.json").read_text())["prediction"] == probed.measured["prediction"]
    )
    assert "Distance from the hardware" in (probed.folder / "rates" / "report.html").read_text()
    result = probed.json("analyze", "rates", "--constants", "constants.json")
    for level, shown in zip(result["levels"], result["prediction"]["levels"], strict=True):
        plan = probed.json("plan", *SEVEN_B, "--rate", level["rate"], "--constants", "constants.json")
        assert shown["tpot_ms"]["predicted"] == pytest.approx(plan["serving"]["tpot_ms"], rel=1e-3)
        assert shown["tpot_ms"]["measured"] == level["tpot_ms"]["mean"]
        assert 0.5 < shown["share_of_hardware_limit"] < 1 and shown["bound"] == "memory"


@pytest.mark.parametrize("other, bound", [("model=qwen2.5-0.5b", "overhead"), ("gpu=l4", None)])
def test_a_server_unlike_its_description_is_not_said_to_be_memory_bound(probed, other, bound):
    prediction = probed.json("analyze", "rates", "--deployment", other)["prediction"]
    assert prediction["levels"][0]["bound"] == bound
    assert any("beat the hardware's limit" in remark for remark in prediction["remarks"]) == (bound is None)


def test_a_capture_is_predicted_only_once_it_is_described(tokwatt):
    capture = ROOT / "examples" / "captures" / "h200-7b-20rps"
    bare = tokwatt.json("analyze", capture)["prediction"]
    assert bare["levels"] == [] and "--deployment model=" in bare["remarks"][0]
    shown = tokwatt.run("analyze", capture, "--deployment", "model=qwen2.5-7b,gpu=h200-sxm").stdout
    assert "predicted" in shown and "256 tokens are assumed" in shown
    assert "nonesuch" in tokwatt.run("analyze", capture, "--deployment", "model=nonesuch,gpu=l4", status=2).stderr
    assert "Pass --model" in tokwatt.run("calibrate", capture, status=2).stderr


def bench_result(tokwatt, clients, slowdown, **changes):
    """What `vllm bench serve --save-result` would hold for a server that much slower than the planner expects."""
    serving = tokwatt.json("plan", *SEVEN_B, "--concurrency", clients)["serving"]
    prompts = 10 * clients
    return {
        "model_id": "Qwen/Qwen2.5-7B-Instruct",
        "num_prompts": prompts,
        "request_rate": "inf",
        "burstiness": float("inf"),
        "max_concurrency": clients,
        "completed": prompts,
        "total_input_tokens": 256 * prompts,
        "total_output_tokens": 256 * prompts,
        "mean_ttft_ms": slowdown * serving["ttft_ms"],
        "mean_tpot_ms": slowdown * serving["tpot_ms"],
    } | changes


def test_bench_results_are_fitted_and_thin_data_moves_the_constants_less(tokwatt):
    results = [bench_result(tokwatt, clients, 1.5) for clients in (1, 4, 16, 64, 128)]
    failed = bench_result(tokwatt, 32, 0.1, completed=100)
    (tokwatt.folder / "all.json").write_text("\n".join(map(json.dumps, [*results, failed])))
    (tokwatt.folder / "one.json").write_text(json.dumps(results[0], indent=2), encoding="utf-16")
    many, one = (tokwatt.json("calibrate", name, *SEVEN_B[2:]) for name in ("all.json", "one.json"))
    assert (many["file"], one["file"]) == ("constants.json", "constants-2.json")
    assert "level_left_out" in codes(many) and len(column(many, "error", "tpot_ms")) == 5
    assert column(many, "before_error", "tpot_ms") == pytest.approx([-1 / 3] * 5, abs=0.01)
    assert statistics.median(map(abs, column(many, "left_out_error", "tpot_ms"))) < 0.05

    shipped = tokwatt.json("calibrate", "--score")["constants"]
    assert shipped["mfu"] / many["constants"]["mfu"] > shipped["mfu"] / one["constants"]["mfu"]
    assert one["constants"]["memory_pj_per_byte"] == shipped["memory_pj_per_byte"]
    assert column(one, "left_out") == [None, None]


def test_a_burst_is_fitted_at_the_throughput_that_it_had(tokwatt):
    burst = {"max_concurrency": None, "completed": 1000, "num_prompts": 1000, "duration": 34, "mean_ttft_ms": 16000}
    lengths = {"total_input_tokens": 1024000, "total_output_tokens": 128000, "mean_tpot_ms": 58}
    (tokwatt.folder / "burst.json").write_text(json.dumps(bench_result(tokwatt, 1, 1, **burst, **lengths)))
    tokwatt.run("calibrate", "burst.json", *SEVEN_B)
    plan = tokwatt.json("plan", *SEVEN_B, "--input-len", 1024, "--output-len", 128, "--constants", "constants.json")
    assert plan["serving"]["max_rate"] == pytest.approx(1000 / 34, rel=0.03)


def test_what_the_hardware_cannot_have_done_is_not_fitted(tokwatt):
    header = "tensor_parallel_size,concurrency,input_len,output_len,tpot_ms,power_w\n"
    (tokwatt.folder / "a.csv").write_text(header + "2,1,256,256,0.005,600\n2,8,256,256,5,2000\n")
    result = tokwatt.json("calibrate", "a.csv", *SEVEN_B)
    assert codes(result) == {"level_left_out", "power_left_out"}
    assert column(result, "measured") == [5]
    assert "TP over nvlink4" in result["coverage"]["traits"]
    (tokwatt.folder / "b.csv").write_text(header + "1,1,256,256,60,\n1,8,256,256,7,\n")
    assert "poor_fit" in codes(tokwatt.json("calibrate", "b.csv", *SEVEN_B))


def test_a_probe_does_not_vouch_for_another_format(probed):
    flags = ("plan", *SEVEN_B, "--concurrency", 8, "--constants", "constants.json")
    assert "outside_calibration" in codes(probed.json(*flags, "--weights", "fp8")) - codes(probed.json(*flags))


@pytest.mark.parametrize(
    "name, text, words",
    [
        ("a.json", "{}", '"completed"'),
        ("a.json", "[1, 2]", "vllm bench serve"),
        ("a.csv", "model,gpu,input_len,output_len,tpot_ms\nqwen2.5-7b,l4,9,9,5\n", "line 2: the row needs a rate"),
        ("a.csv", "model,gpu,rate,input_len,output_len,tpot_ms\nqwen2.5-7b,l4,1,9,9,-5\n", "not positive"),
        ("a.csv", "model,gpu,rate,input_len,output_len\nqwen2.5-7b,l4,1,9,9\n", "no figure to fit"),
    ],
)
def test_a_bad_source_is_named_and_nothing_is_written(tokwatt, name, text, words):
    (tokwatt.folder / name).write_text(text)
    message = tokwatt.run("calibrate", name, status=2).stderr
    assert name in message and words in message
    assert [path.name for path in tokwatt.folder.iterdir()] == [name]


def test_constants_files_are_checked_and_other_files_kept(tokwatt):
    (tokwatt.folder / "notes.json").write_text("{}")
    assert "not a constants file" in tokwatt.run("calibrate", A100, "--out", "notes.json", status=2).stderr
    assert (tokwatt.folder / "notes.json").read_text() == "{}"
    constants = tokwatt.json("calibrate", A100)
    for change, words in [
        ({"version": 99}, "version 99"),
        ({"constants": {"mfu": 0.5}}, "lacks"),
        ({"name": 1}, "damaged"),
    ]:
        (tokwatt.folder / "bad.json").write_text(json.dumps(constants | change))
        assert words in tokwatt.run("plan", *SEVEN_B, "--constants", "bad.json", status=2).stderr


def test_scoring_the_shipped_constants_keeps_their_left_out_bands(tokwatt):
    scored = tokwatt.json("calibrate", "--score")
    shipped = json.loads((ROOT / "data" / "calibration" / "default.json").read_text())
    assert all(scored[name] == shipped[name] for name in ("accuracy", "accuracy_elsewhere"))


def test_recommend_gives_a_probes_band_only_where_the_probe_vouches(probed):
    constants = json.loads((probed.folder / "constants.json").read_text())
    constants["accuracy"]["tpot_ms"] |= {"low": 0.98, "high": 1.02}
    (probed.folder / "narrow.json").write_text(json.dumps(constants))

    def width(*flags):
        ask = ("recommend", *SEVEN_B[:2], "--preset", "1x-h100-sxm", "--constants", "narrow.json", "--rate", 0.5)
        band = probed.json(*ask, *SEVEN_B[4:], "--goodput", "tpot:100", *flags)["options"][0]["max_rate_band"]
        return band["high"] / band["low"]

    elsewhere = constants["accuracy_elsewhere"]["tpot_ms"]
    assert (
        width() < 1.25 < 0.98 * elsewhere["high"] / elsewhere["low"] < width("--weights", "fp8", "--input-len", 20000)
    )
