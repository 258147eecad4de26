"""What measure and analyze print first, what waits for --verbose, and which files a command may replace."""

import re

import pytest
from conftest import ROOT
from stand_ins import exporter

VLLM = ROOT / "examples" / "runs" / "h100-vllm-7b"
CAPTURE = ROOT / "examples" / "captures" / "h200-7b-20rps"
DEMO = ["measure", "--demo", "--seed", 1, "--quiet", "--warmup", 30, "--window", 30, "--windows", 1]


def row(text, load):
    return re.split(r"  +", next(line for line in text.splitlines() if line.startswith(load + "  ")))


def test_the_result_leads_with_the_figure_to_publish_and_the_verdict(tokwatt):
    text = tokwatt.run("analyze", VLLM).stdout
    energy = tokwatt.json("analyze", VLLM)["levels"][1]["energy"]
    assert text.split()[0] == "J/token"
    _, joules, verdict, *_ = row(text, "10 req/s")
    assert float(joules.split()[0]) == pytest.approx(energy["j_per_token_at_rate"]["value"], abs=1e-4)
    assert verdict == "valid"
    assert text[: text.index("Measured, and predicted")].count("J/token") == 1

    verbose = tokwatt.run("analyze", VLLM, "--verbose").stdout
    assert verbose.startswith(text[: text.index("For each level")])
    assert f"{energy['j_per_token']:.3f} J/token in the window" in verbose
    assert "answer length 256," in verbose
    assert max(map(len, verbose.splitlines())) <= 100


def test_a_failure_and_a_missed_target_show_without_verbose(tokwatt):
    done = tokwatt.run(*DEMO, "--rate", "10,70", "--goodput", "ttft:500", status=3)
    assert row(done.stdout, "10 req/s")[2:4] == ["valid", "met"]
    _, joules, verdict, targets, *_ = row(done.stdout, "70 req/s")
    assert (joules[-1], verdict, targets) == ("*", "NOT VALID", "MISSED")
    assert "70 req/s is NOT VALID: overloaded\n  Cause   the server is overloaded" in done.stdout
    assert "\n* As it happened" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert (done.stdout + done.stderr).count("SIMULATED") == 1


def test_an_unchecked_condition_comes_with_its_reason(tokwatt):
    assert "no_co_tenant, since the sensor listed no process" in tokwatt.run(*DEMO, "--rate", 10, "-v").stdout


def test_with_no_sensor_the_idle_baseline_is_skipped_unless_asked_for(tokwatt):
    def idle_left(*flags):
        load = ["--rate", 5, "--num-prompts", 20, "--seed", 1]
        progress = tokwatt.run("measure", "--demo", *load, "--sensor", "none", *flags).stderr
        return max(map(int, re.findall(r"idle  0:(\d\d) left", progress)), default=0)

    assert idle_left() <= 1
    assert idle_left("--idle", 20) >= 20


@pytest.mark.parametrize("words", [["mesure"], ["mesure", "--help"], ["study", "windows", "--help"]])
def test_an_unknown_command_is_refused_with_the_known_ones(tokwatt, words):
    message = tokwatt.run(*words, status=2).stderr
    assert "The commands are " + ("window, thermal" if words[0] == "study" else "measure, ") in message


def test_doctor_gives_a_command_with_the_sensor_but_not_its_password(tokwatt):
    with exporter("host", {0: 100}, 1) as address:
        typed = "dcgm:http://me:swordfish@" + address.removeprefix("http://")
        command = tokwatt.json("doctor", "--sensor", typed, "--watch", 0.1)["next_command"]
    assert command.endswith("--quick --sensor dcgm:http://" + address.removeprefix("http://"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["report", VLLM, "--out"], "NOTES.md"),
        (["report", CAPTURE, "--out"], "index.html"),
        (["study", "window", CAPTURE, "--report"], "NOTES.md"),
        (["study", "thermal", CAPTURE, "--report"], "NOTES.md"),
        (["page", "--out"], "index.html"),
        (["calibrate", "--constants", "reference", "--out"], "config.json"),
        ([*DEMO, "--rate", 10, "--save-result", "--result-filename"], "config.json"),
    ],
)
def test_a_command_replaces_only_its_own_kind_of_file(tokwatt, command, name):
    file = tokwatt.folder / name
    mine = '{"mine": 1}\n' if name.endswith(".json") else "# Mine\n\n## Verdict\n\n- **Keep** this.\n"
    file.write_text(mine)
    assert "--force" in tokwatt.run(*command, name, status=2).stderr
    assert file.read_text() == mine
    assert not (tokwatt.folder / "runs").exists(), "it is refused before anything is measured"
    tokwatt.run(*command, name, "--force")
    assert file.read_text() != mine
    tokwatt.run(*command, name)
    file.write_text("")
    tokwatt.run(*command, name)
    assert file.read_text()


@pytest.mark.parametrize("notes", ["# Mine\n\nAs measured:\n\n{}", "{}\nMy conclusion.\n"])
def test_notes_around_a_report_are_kept(tokwatt, notes):
    (tokwatt.folder / "NOTES.md").write_text(notes.format(tokwatt.run("report", VLLM, "--markdown").stdout))
    assert "another kind of file" in tokwatt.run("report", VLLM, "--out", "NOTES.md", status=2).stderr


def test_watch_keeps_a_file_that_is_no_workload(tokwatt, simulator):
    (tokwatt.folder / "config.json").write_text("{}")
    site = ["--url", simulator["url"], "--sensor", simulator["sensor"], "--duration", 1]
    assert "not a saved workload" in tokwatt.run("watch", *site, "--save-workload", "config.json", status=2).stderr
