"""`analyze` of other people's files: a real capture, saved again as Windows, spreadsheets and nvidia-smi do."""

import re
import shutil

import pytest
from conftest import ROOT
from pytest import approx
from stand_ins import warnings

CAPTURE = ROOT / "examples" / "captures" / "h200-7b-20rps"
SPAN = ["--from", 30, "--to", 450]
J_PER_TOKEN = 0.12399  # of that span, by the counter, from an independent script
ZERO = "2026/12/25 16:56:15.15"
LOG = (CAPTURE / "nvidia-smi.csv").read_text()
HEADER, _, ROWS = LOG.partition("\n")


def energy(result):
    return result["levels"][0]["energy"]


def semicolons(text):
    return text.replace(",", ";").replace(".", ",").replace("-", "\N{MINUS SIGN}")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: ("Run 1;;\n\n" + semicolons(text).upper() + ";;\n").encode(),
        lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text).encode(),
    ],
    ids=["plain", "windows", "unicode-text", "european-spreadsheet", "quoted"],
)
def test_a_capture_gives_one_result_however_it_was_saved(tokwatt, save):
    for name in ("telemetry.csv", "requests.csv", "tokens.csv"):
        (tokwatt.folder / name.title()).write_bytes(save((CAPTURE / name).read_text()))
    result = tokwatt.json("analyze", ".", *SPAN)
    assert energy(result)["j_per_token"] == approx(J_PER_TOKEN, rel=1e-4)
    assert result["levels"] == tokwatt.json("analyze", CAPTURE, *SPAN)["levels"]


def with_log(tokwatt, log, *flags, **options):
    (tokwatt.folder / "log.csv").write_bytes(log if isinstance(log, bytes) else log.encode())
    return tokwatt.json("analyze", CAPTURE / "requests.csv", "--nvidia-smi", "log.csv", *SPAN, *flags, **options)


@pytest.mark.parametrize(
    ("log", "flags"),
    [
        (re.sub(r"(?<=\d) (W|MHz|%)", "", LOG), []),
        (ROWS, ["--nvidia-smi-columns", re.sub(r" \[.*?\]", "", HEADER)]),
        (re.sub(r"^(?=.*:00\.)", HEADER + "\n", LOG, flags=re.MULTILINE), []),
        (re.sub(r"\d+ MHz", "[N/A]", LOG).replace("_event_", "_throttle_"), []),
        (LOG + "2026/12/25 17:04:00.001, NVIDIA H2", []),
        (LOG.replace("\n", "\r\n").encode("utf-16"), []),
    ],
    ids=["nounits", "noheader", "repeated-headers", "old-driver", "cut-off", "powershell"],
)
def test_a_log_of_nvidia_smi_agrees_with_the_counter(tokwatt, log, flags):
    read = energy(with_log(tokwatt, log, "--clock-offset", ZERO, *flags))
    assert read["j_per_token"] == approx(J_PER_TOKEN, rel=0.01)
    assert read == energy(with_log(tokwatt, LOG, "--clock-offset", ZERO))


def test_the_clock_offset_is_needed_and_has_two_forms(tokwatt):
    by_timestamp = energy(with_log(tokwatt, LOG, "--clock-offset", ZERO))
    assert energy(with_log(tokwatt, LOG, "--clock-offset", 19.443))["joules"] == approx(by_timestamp["joules"])
    command = ["analyze", CAPTURE, "--nvidia-smi", "log.csv"]
    assert "--clock-offset" in tokwatt.run(*command, status=2).stderr
    assert "one clock" in tokwatt.run(*command, "--clock-offset", "2026/12/25 17:56:15", status=2).stderr


def test_a_log_of_several_gpus_is_never_summed_silently(tokwatt):
    idle = re.sub(r"GPU-0.*?, 0, [\d.]+ W", "GPU-other, 1, 70.00 W", ROWS)
    log = HEADER + "\n" + "".join(sorted((ROWS + idle).splitlines(keepends=True)))
    one = with_log(tokwatt, log, "--clock-offset", ZERO, "--gpu", "0")
    both = with_log(tokwatt, log, "--clock-offset", ZERO, "--gpu", "all", status=3)
    assert energy(both)["mean_power_w"] - energy(one)["mean_power_w"] == approx(70)
    assert one["valid"] and not both["valid"]
    command = ["analyze", CAPTURE, "--nvidia-smi", "log.csv", "--clock-offset", ZERO]
    assert "2 GPUs found and none chosen" in tokwatt.run(*command, status=2).stderr


def test_time_and_power_alone_give_energy_and_say_what_is_absent(tokwatt):
    shutil.copy(CAPTURE / "requests.csv", tokwatt.folder)
    rows = (CAPTURE / "telemetry.csv").read_text().splitlines()
    (tokwatt.folder / "telemetry.csv").write_text("".join(",".join(row.split(",")[:2]) + "\n" for row in rows))
    assert energy(tokwatt.json("analyze", ".", *SPAN))["j_per_token"] == approx(J_PER_TOKEN, rel=0.01)
    assert {"gate_signal_absent", "token_times_estimated"} <= warnings(tokwatt.json("analyze", ".")).keys()


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ("-9.7,12O.5,120,3760000,34,1980,0", "line 4: power_w is '12O.5'"),
        ("-9.7,120", "line 4: the row has 2 cells"),
        ("-20,120,120,3760000,34,1980,0", "line 4: the time goes back"),
        ('"' + "9" * (2 << 20), "line 4: the row is longer than the limit"),
    ],
    ids=["letter", "short", "time", "endless"],
)
def test_a_bad_row_is_named_by_file_line_and_cause(tokwatt, row, named):
    shutil.copy(CAPTURE / "requests.csv", tokwatt.folder)
    rows = (CAPTURE / "telemetry.csv").read_text().splitlines()
    (tokwatt.folder / "telemetry.csv").write_text("\n".join([*rows[:3], row, *rows[3:]]))
    assert f"telemetry.csv, {named}" in tokwatt.run("analyze", ".", status=2).stderr
