import hashlib
import json
import signal
import socket

import pytest
from conftest import BINARY, ROOT
from verdict import LATE, check_verdict

PROTOCOLS = ROOT / "examples" / "protocols"
SMALL = """\
name: small
study: window
hypotheses: Longer windows vary less.
grid:
  rates: [10]
thresholds:
  durations_s: [15, 30, 60, 120, 240]
measure:
  window: 300
  output-len: 32
"""


def write(tokwatt, text, encoding="utf-8"):
    (tokwatt.folder / "study.yaml").write_bytes(text.encode(encoding))
    return "study.yaml"


def codes(result):
    return [deviation["code"] for deviation in result["deviations"]]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def comparison(port, command):
    return f"""\
name: two-starts
study: compare
hypotheses: [They do not differ.]
grid: {{concurrencies: [2], repeats: 2, shuffle: true}}
thresholds: {{metrics: [tpot_p50_ms], min_effect: 50%}}
measure: {{url: "http://127.0.0.1:{port}", sensor: none, idle: 0, warmup: none, ramp: 0.5, window: 2, windows: 1,
           output-len: 16}}
servers:
  - {{name: a, command: {json.dumps(command)}}}
  - {{name: b, command: "HF_TOKEN='sword fish' exec {BINARY} simulate --duration 60 --port {port} # --api-key sword"}}
"""


def test_dry_run_of_the_published_protocols(tokwatt):
    window = tokwatt.json("study", "run", PROTOCOLS / "window.yaml", "--dry-run")
    assert [cell["rate"] for cell in window["cells"]] == [2, 10, 40, 75]
    assert window["gpu_time_s"] == window["gpu_time_at_most_s"] == 4 * 600 + 10
    thermal = tokwatt.json("study", "run", PROTOCOLS / "thermal.yaml", "--dry-run")
    assert [cell["arm"] for cell in thermal["cells"]] == ["cold"] * 4 + ["warm"] * 4
    assert thermal["gpu_time_s"] > 8 * 600
    assert "GPU time" in tokwatt.run("study", "run", PROTOCOLS / "compare.yaml", "--dry-run").stdout
    assert not list(tokwatt.folder.iterdir())


def test_shuffling_follows_the_seed_and_keeps_every_cell(tokwatt):
    def order(seed):
        cells = tokwatt.json("study", "run", PROTOCOLS / "compare.yaml", "--dry-run", "--seed", seed)["cells"]
        return [(cell["repeat"], cell["server"], cell["rate"]) for cell in cells]

    assert order(1) == order(1) != order(2)
    assert sorted(order(1)) == sorted(order(2))
    assert len(set(order(1))) == 20


def test_a_window_study_gives_defaults_that_measure_takes(tokwatt):
    study = tokwatt.json("study", "run", write(tokwatt, SMALL), "--demo", "--seed", 1, "--out", "run")
    assert study["simulated"]
    assert study["deviations"] == []
    assert [duration["seconds"] for duration in study["rates"][0]["durations"]] == [15, 30, 60, 120, 240]
    (level,) = tokwatt.json("measure", "--demo", "--rate", 10, "--defaults", "run/defaults.json", "--seed", 1)["levels"]
    assert level["energy"]["joules"] / level["energy"]["mean_power_w"] == pytest.approx(3 * study["window_s"])


def test_later_changes_appear_as_deviations(tokwatt):
    first = tokwatt.json("study", "run", write(tokwatt, SMALL), "--demo", "--seed", 1, "--out", "run")
    changed = SMALL.replace("[10]", "[5, 10]").replace("thresholds:", "thresholds:\n  tolerance: 0.1")
    arguments = ["study", "run", write(tokwatt, changed + "deviations: [The door was open.]\n"), "--out", "run"]
    second = tokwatt.json(*arguments, "--resume", "--ramp", 5, "--deviation", "A fan was replaced.")
    assert second["protocol"]["registered_sha256"] == first["protocol"]["sha256"] != second["protocol"]["sha256"]
    assert {"protocol_changed", "resumed", "flag_override", "setup_changed", "user_deviation"} == set(codes(second))
    messages = " ".join(deviation["message"] for deviation in second["deviations"])
    assert all(text in messages for text in ("tolerance", "door", "fan", "--ramp 5"))
    assert first["rates"][0]["durations"][0]["mean_cov"] in [
        rate["durations"][0]["mean_cov"] for rate in second["rates"]
    ]
    assert tokwatt.json(*arguments, "--resume")["deviations"] == second["deviations"]
    assert "study run" in tokwatt.run("measure", "--resume", "--out", "run", status=2).stderr


def test_the_stress_arm_throttles_a_badly_cooled_gpu(tokwatt):
    text = "name: hot\nstudy: thermal\nhypotheses: [It throttles.]\ngrid: {rates: [0.2], arms: [cold, stress]}\n"
    arguments = ["study", "run", write(tokwatt, text), "--demo", "--demo-gpu", "hot", "--seed", 1]
    cold, stress = tokwatt.json(*arguments)["cells"]
    assert (cold["arm"], cold["throttle_clear_s"]) == ("cold", 0)
    assert stress["arm"] == "stress"
    assert stress["peak_temperature_c"] >= 83
    assert stress["throttled_share"] > 0.5


def test_the_hash_ignores_layout_but_not_content(tokwatt):
    def sha256(text, encoding="utf-8"):
        return tokwatt.json("study", "run", write(tokwatt, text, encoding), "--dry-run")["protocol"]["sha256"]

    tiny = "name: a\nstudy: window\nhypotheses: [h]\ngrid: {rates: [1]}\n"
    form = '{"grid":{"rates":["1"]},"hypotheses":["h"],"name":"a","study":"window"}'
    assert sha256(tiny) == hashlib.sha256(form.encode()).hexdigest()
    assert sha256(SMALL.replace("\n", "  # so\r\n").replace("grid", "Grid"), "utf-8-sig") == sha256(SMALL)
    assert sha256(SMALL, "utf-16") == sha256(SMALL)
    assert sha256(SMALL.replace("less", "more")) != sha256(SMALL)


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL.replace("durations_s", "duration"), "line 7: thresholds/duration: there is no such key"),
        (SMALL.replace("[10]", "[10, fast]"), "line 5"),
        (SMALL.replace("window: 300", "window: 1,5"), "line 9"),
        (SMALL + "  quick: true\n", "line 11: measure/quick: a window or thermal study needs levels of several"),
        (SMALL + "  save-result: true\n", "line 11: measure/save-result: there is no such setting"),
        (SMALL + "  input-len: normal:5\n", "study.yaml, line 11: measure/input-len: --input-len"),
        (SMALL + "  goodput: tftt:5\n", "study.yaml, line 11: measure/goodput: --goodput"),
        (SMALL + "  warmup: soon\n", "study.yaml, line 11: measure/warmup: --warmup"),
        (SMALL + "  extra-body: '{1'\n", "study.yaml, line 11: measure/extra-body: "),
        (SMALL + "  deployment: h100\n", "study.yaml, line 11: measure/deployment: "),
        (SMALL + "  think-time: long\n", "study.yaml, line 11: measure/think-time: "),
        (SMALL + "  precision: fine\n", "study.yaml, line 11: measure/precision: "),
        (SMALL + "name: again\n", "line 11: name: it is given twice"),
        (SMALL + "version: 2\n", "newer tokwatt"),
        (SMALL.replace("[10]", "[10"), "not valid YAML"),
        (SMALL.replace("hypotheses", "deviations"), "hypotheses"),
        ("", "one YAML document"),
        (BOMB, "100000 values"),
        ("a: &a [*a]\n", "16 levels"),
        ("[" * 100000, "not valid YAML"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_protocol_is_refused_with_its_line(tokwatt, text, message):
    assert message in tokwatt.run("study", "run", write(tokwatt, text), "--dry-run", status=2).stderr


def test_a_bad_flag_on_the_command_line_is_not_blamed_on_the_protocol(tokwatt):
    done = tokwatt.run("study", "run", write(tokwatt, SMALL), "--dry-run", "--output-len", "normal:5", status=2)
    assert "--output-len" in done.stderr
    assert "study.yaml" not in done.stderr


def test_servers_are_started_and_stopped_for_each_repeat(tokwatt):
    port = free_port()
    command = ["sh", "-c", f"echo >> starts; sleep 0.3; {BINARY} simulate --duration 60 --port {port}"]
    with tokwatt.start("study", "run", write(tokwatt, comparison(port, command)), "--out", "run", "--json") as process:
        printed, progress = process.communicate()
    assert printed, progress
    result, analysed = json.loads(printed), tokwatt.json("analyze", "run", may_fail=LATE)
    check_verdict(analysed, process.returncode, may_fail=LATE)
    assert (tokwatt.folder / "starts").read_text() == "\n\n"
    assert len(analysed["levels"]) == 4
    assert len(result["diffs"]) == 1
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    for file in (tokwatt.folder / "run").iterdir():
        assert b"sword" not in file.read_bytes(), file
        assert b"fish" not in file.read_bytes(), file


def test_a_server_that_cannot_start_is_explained(tokwatt):
    text = comparison(free_port(), "echo out of memory; exit 7").replace("shuffle: true", "shuffle: false")
    stderr = tokwatt.run("study", "run", write(tokwatt, text), status=1).stderr
    assert "status 7" in stderr
    assert "out of memory" in stderr


def test_a_server_that_is_there_already_is_not_measured_in_its_place(tokwatt, simulator):
    text = comparison(simulator["url"].rsplit(":", 1)[1], ["true"])
    assert "already answers" in tokwatt.run("study", "run", write(tokwatt, text), status=1).stderr


def test_an_interrupt_stops_the_server_too(tokwatt):
    port = free_port()
    text = comparison(port, [str(BINARY), "simulate", "--duration", "60", "--port", str(port)])
    with tokwatt.start("study", "run", write(tokwatt, text)) as process:
        next(line for line in process.stderr if "window 1/1" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 3
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
