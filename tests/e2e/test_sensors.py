"""`measure` and `doctor` with each sensor: stand-in drivers and exporters, and a real Prometheus."""

import contextlib
import json
import re
import threading
import time
import urllib.request

import pytest
from pytest import approx
from real_prometheus import prometheus
from stand_ins import Driver, conditions, exporter, measure, replace, uuid, warnings
from verdict import LATE_OR_UNSTEADY

# The stand-in exporters' power is constant, so beside an idle baseline they would look like the wrong GPUs.
NO_IDLE = ["--idle", 0]


@contextlib.contextmanager
def cpu_package(folder, power_w):
    """A powercap folder whose counter wraps at least once in a window."""
    zone = folder / "intel-rapl:0"
    zone.mkdir(parents=True)
    range_uj = power_w * 1_200_000
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text(f"{range_uj}\n")
    (zone / "energy_uj").write_text("0\n")
    done = threading.Event()

    def count():
        while not done.wait(0.005):
            replace(zone / "energy_uj", f"{int(time.monotonic() * power_w * 1e6) % range_uj}\n")

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield f"rapl:{folder}"
    finally:
        done.set()
        thread.join()


def test_chosen_gpus_are_summed_and_neighbours_and_the_cpu_stand_apart(tokwatt, simulator):
    nvml = Driver(tokwatt.folder, "nvml", "gpus 4 power_w.2 70")
    with cpu_package(tokwatt.folder / "powercap", 80) as rapl:
        flags = ["--sensor", "nvml", "--sensor", rapl, "--gpu", f"0,{uuid(1)}"]
        at = {"ramp": lambda: nvml.order("power_w.0 300 power_w.1 400"), "window": lambda: nvml.order("status.3 15")}
        result, _ = measure(tokwatt, simulator, *flags, env=nvml.env, at=at)
    (level,) = result["levels"]
    assert [device["uuid"] for device in result["devices"] if device["kind"] == "gpu"] == [uuid(0), uuid(1)]
    assert [device["uuid"] for device in result["neighbours"]] == [uuid(2), uuid(3)]
    assert level["energy"]["source"] == "counter"
    assert level["energy"]["joules"] == approx(700 * 1.5, rel=0.05)
    assert level["energy"]["idle_power_w"] == 200
    assert level["devices"][2]["mean_power_w"] == approx(70, rel=0.05)
    assert level["cpu_energy"]["mean_power_w"] == approx(80, rel=0.15)
    assert all(conditions(level)[name]["met"] for name in ("metered_devices_serve", "no_co_tenant", "complete"))
    assert uuid(3) in warnings(result)["neighbour_lost"]
    assert "energy_counter_mismatch" not in warnings(result)

    exported = tokwatt.json("export", "run", "--out", "capture")
    assert {"other-devices.csv", "server-metrics.csv"} <= {file["name"] for file in exported["files"]}
    assert tokwatt.json("analyze", "capture", may_fail=LATE_OR_UNSTEADY) == result


def test_the_wrong_gpu_a_co_tenant_and_a_bad_counter_are_each_named(tokwatt, simulator):
    nvml = Driver(tokwatt.folder, "nvml", "gpus 2 counter_gain.0 0.5")
    at = {"ramp": lambda: nvml.order("power_w.1 400 processes.0 2")}
    fails = {"metered_devices_serve", "no_co_tenant", "readings_plausible"}
    result, _ = measure(tokwatt, simulator, "--gpu", 0, env=nvml.env, at=at, fails=fails)
    verdict = conditions(result["levels"][0])
    assert not verdict["metered_devices_serve"]["met"]
    assert re.search(f"wrong GPU: {uuid(0)}.*neighbour.*{uuid(1)}", verdict["metered_devices_serve"]["detail"])
    assert not verdict["no_co_tenant"]["met"]
    assert "process 1001 joined" in verdict["no_co_tenant"]["detail"]
    assert uuid(0) in warnings(result)["energy_counter_mismatch"]

    again = tokwatt.json("analyze", "run", "--gpu", 1, may_fail=LATE_OR_UNSTEADY)
    assert conditions(again["levels"][0])["metered_devices_serve"]["met"]
    assert again["levels"][0]["energy"]["mean_power_w"] == approx(400, rel=0.05)
    assert "gpus_chosen_again" in warnings(again)


def test_a_gpu_that_drops_out_stops_the_run_and_leaves_it_readable(tokwatt, simulator):
    nvml = Driver(tokwatt.folder, "nvml")
    at = {"window": lambda: nvml.order("status 15")}
    result, progress = measure(tokwatt, simulator, "--window", 600, env=nvml.env, at=at, status=1)
    assert re.search(f"error: {uuid(0)}.*fallen off the bus.*--resume", progress)
    assert result["levels"][0]["ended_by"] == "error"
    assert not conditions(result["levels"][0])["no_fault"]["met"]
    assert tokwatt.json("analyze", "run", status=3) == result


def test_a_driver_with_only_the_required_symbols_is_measured_by_its_power(tokwatt, simulator):
    nvml = Driver(tokwatt.folder, "nvml_minimal")
    flags = ["--warmup", "gate", "--warmup-timeout", 1, "--ramp", 0]
    at = {"warm-up": lambda: nvml.order("power_w 250")}
    result, _ = measure(tokwatt, simulator, *flags, env=nvml.env, at=at, fails={"warmed_up"})
    (level,) = result["levels"]
    assert (level["energy"]["source"], level["energy"]["mean_power_w"]) == ("power", approx(250, rel=0.05))
    assert [level["warmup"]["signals"][name]["state"] for name in ("temperature", "throttle")] == ["absent"] * 2
    assert level["devices"][0]["mean_temperature_c"] is None
    assert "processes_unknown" in warnings(result)


def test_amd_counts_a_partitioned_board_once(tokwatt, simulator):
    amd = Driver(tokwatt.folder, "amd", "partitions 8 hot 1")
    at = {"ramp": lambda: amd.order("power_w 600")}
    result, _ = measure(tokwatt, simulator, "--sensor", "amd", env=amd.env, at=at)
    assert result["levels"][0]["energy"]["mean_power_w"] == approx(600, rel=0.05)
    assert {"partitioned_board", "thermal_throttle"} <= warnings(result).keys()


@pytest.mark.parametrize(
    ("orders", "flags", "status", "named"),
    [
        ("init_status 9", [], 1, "driver is not loaded.*--sensor none"),
        ("status 3", [], 1, "neither power nor energy.*--sensor none"),
        ("gpus 8", [], 2, f"8 GPUs found and none chosen.*{uuid(7)}"),
        ("gpus 2", ["--gpu", "2"], 2, "none of these GPUs"),
        ("", ["--gpu", "MIG-1234"], 2, "whole board"),
        ("", ["--sensor", "rapl:absent"], 1, "no RAPL package"),
        ("", ["--sensor", "dcgm:{url}"], 1, "Is it dcgm-exporter"),
        ("", ["--sensor", "prometheus:{url}"], 1, "404"),
        ("", ["--sensor", "dcgm"], 2, "dcgm:URL"),
    ],
)
def test_a_sensor_that_cannot_meter_stops_the_run_before_any_load(tokwatt, simulator, orders, flags, status, named):
    flags = [flag.format(**simulator) for flag in flags]
    env = Driver(tokwatt.folder, "nvml", orders).env
    done = tokwatt.run("measure", "--url", simulator["url"], "--rate", 1, *flags, env=env, status=status)
    assert re.search(named, done.stderr, re.DOTALL)
    assert not (tokwatt.folder / "runs").exists()
    with urllib.request.urlopen(simulator["url"] + "/metrics") as page:
        assert re.search(r"generation_tokens_total\S* 0$", page.read().decode(), re.MULTILINE)


def test_exporters_on_several_hosts_count_each_board_once_at_its_true_period(tokwatt, simulator):
    with exporter("one", {0: 300, 1: 50}, 0.5) as one, exporter("two", {2: 400}, 0.5) as two:
        flags = ["--sensor", f"dcgm:http://{one}", "--sensor", f"dcgm:{two}", "--sensor", f"dcgm:{one}/metrics"]
        result, _ = measure(tokwatt, simulator, *flags, "--gpu", "one:0,two:all", *NO_IDLE, "--window", 3.5)
    energy = result["levels"][0]["energy"]
    assert [(device["host"], device["uuid"]) for device in result["devices"]] == [("one", uuid(0)), ("two", uuid(2))]
    assert energy["mean_power_w"] == approx(700, rel=0.15)
    assert energy["update_period_s"] == approx(0.5, rel=0.3)


def test_a_window_too_short_for_the_exporter_gives_no_energy(tokwatt, simulator):
    with exporter("one", {0: 300}, 0.75) as address:
        result, _ = measure(tokwatt, simulator, "--sensor", f"dcgm:{address}", *NO_IDLE, fails={"window_long_enough"})
    assert result["levels"][0]["energy"] is None
    assert "-c 1000" in conditions(result["levels"][0])["window_long_enough"]["remedy"]


def test_a_real_prometheus_gives_the_hosts_that_its_labels_select(tokwatt, simulator):
    with (
        exporter("one", {0: 300, 1: 250}, 0.05) as one,
        exporter("two", {2: 400}, 0.05) as two,
        exporter("other", {4: 90}, 0.05) as other,
        prometheus(tokwatt.folder, [one, two, other]) as url,
    ):
        sensor = f"prometheus:{url}"
        labels = '#Hostname=~"one|two", job="dcgm"'
        flags = ["--sensor", sensor.replace("//", "//user:swordfish@") + labels, "--gpu", "all", *NO_IDLE]
        result, _ = measure(tokwatt, simulator, *flags)
        found = tokwatt.json("doctor", "--sensor", sensor, "--watch", 0.1)["devices"]
        assert "with those labels" in tokwatt.run("doctor", "--sensor", sensor + '#job="none"', status=1).stdout
        assert "parse error" in tokwatt.run("doctor", "--sensor", sensor + "#job=", status=1).stdout
    assert [device["uuid"] for device in result["devices"]] == [uuid(0), uuid(1), uuid(2)]
    assert result["levels"][0]["energy"]["mean_power_w"] == approx(950, rel=0.1)
    tokwatt.run("export", "run", "--out", "capture")
    outline = (tokwatt.folder / "capture" / "capture.json").read_text()
    assert json.loads(outline)["info"]["settings_asked"]["--sensor"] == [sensor + labels]
    assert "swordfish" not in outline
    assert [device["host"] for device in found] == ["one", "one", "other", "two"]
    assert found[0]["clock_offset_s"] == approx(0, abs=0.5)


def test_doctor_shows_each_signal_and_the_next_command(tokwatt, simulator):
    nvml = Driver(tokwatt.folder, "nvml", "gpus 2 counter_gain.1 2 reasons.1 64")
    found = tokwatt.json("doctor", "--url", simulator["url"], "--sensor", "nvml", "--watch", 1, env=nvml.env)
    assert [(gpu["uuid"], gpu["power_w"], gpu["processes"]) for gpu in found["devices"]] == [
        (uuid(gpu), 100, [1000]) for gpu in (0, 1)
    ]
    assert uuid(1) in warnings(found)["energy_counter_mismatch"]
    assert (found["server"]["model"], found["server"]["reports_usage"]) == (simulator["model"], True)
    assert simulator["url"] in found["next_command"] and "--gpu" in found["next_command"]
    assert "THERMAL THROTTLE" in tokwatt.run("doctor", "--watch", 0.1, env=nvml.env).stdout


def test_doctor_fails_only_for_what_was_named(tokwatt, simulator):
    env = Driver(tokwatt.folder, "nvml", "init_status 18").env
    assert "a reboot" in tokwatt.run("doctor", "--watch", 0.1, env=env).stdout
    tokwatt.run("doctor", "--sensor", "nvml", env=env, status=1)
    found = tokwatt.json("doctor", "--sensor", "none", "--url", simulator["url"] + "/elsewhere", status=1)
    assert "404" in found["server"]["problem"]
