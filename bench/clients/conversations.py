"""What conversations cost the client: conversations.py [scale] [turns] [peer]"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from clients import AIPERF, BARE_READER, MODEL, TOKWATT, tokwatt_requests
from step import Reading, percentile, session

ROUNDS = 3
FIRST_TOKEN_DELAY_S = 0.05  # the paced server's


def tokwatt_chat(flags: str) -> Callable[[int], str]:
    return (
        lambda port: f"""measure --url http://127.0.0.1:{port} --api chat {flags} --seed 1 --sensor none --idle 0
        --quiet --out run"""
    )


def cost(program: Path, flags: Callable[[int], str], gap_s: float, first_request: int, last_request: int) -> Reading:
    with tempfile.TemporaryDirectory() as folder, session(program, flags, gap_s, Path(folder)) as running:
        return running.between(first_request, last_request)


def cpu_us_per_turn(readings: list[Reading]) -> float:
    return median(1e6 * reading.cpu_s / reading.requests for reading in readings)


def bytes_per_turn(readings: list[Reading]) -> float:
    return median(reading.bytes / reading.requests for reading in readings)


def scale() -> None:
    """The same number of conversations, first with most of them thinking, then with every one streaming."""
    shape = "--context-len 30000 --input-len 128 --warmup none --ramp 0 --window 20 --windows 1"
    print(
        "2,000 conversations  streams  turns/s  kB/turn  cores  peak MB  failed  sent late, ms: p99, most; TTFT error"
    )
    for name, flags, gap_s, counted in [
        (
            "thinking",
            "--concurrency 2000 --turns 5 --think-time 5 --output-len 128",
            0.025,
            (6000, 12_000),
        ),
        (
            "streaming",
            "--rate 106 --burstiness inf --turns 3 --output-len 64",
            0.1,
            (4500, 9500),
        ),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            with session(TOKWATT.program, tokwatt_chat(f"{shape} {flags}"), gap_s, Path(folder)) as running:
                steady = running.between(*counted)
                peak_mb = running.peak_mb_at_exit()
                served = len(running.answers())
            turns = tokwatt_requests(Path(folder))
        late_ms = [1000 * (float(turn["sent_s"]) - float(turn["arrival_s"])) for turn in turns]
        errors_ms = [
            1000 * (float(turn["first_token_s"]) - float(turn["arrival_s"]) - FIRST_TOKEN_DELAY_S) for turn in turns
        ]
        print(
            f"{name:<19}{steady.open:>9,}{steady.requests / steady.time_s:>9.0f}{bytes_per_turn([steady]) / 1000:>9.0f}"
            f"{steady.cpu_s / steady.time_s:>7.2f}{peak_mb:>9.0f}{served - len(turns):>8}"
            f"{percentile(late_ms, 99):>20.2f}{max(late_ms):>7.1f}{percentile(errors_ms, 99):>15.2f}",
            flush=True,
        )


def turns() -> None:
    """A longer history must cost only its bytes. The bare reader, sending as many, shows what those cost."""
    clients, tokens, gap_s, few, many = 100, 24, 0.01, 5, 50
    own: dict[int, list[Reading]] = {few: [], many: []}
    bare: dict[int, list[Reading]] = {few: [], many: []}
    for count in [few, many] * ROUNDS:
        flags = f"""--concurrency {clients} --num-prompts {clients} --turns {count} --think-time uniform:0:0.1
            --input-len 1000 --output-len {tokens}"""
        reading = cost(TOKWATT.program, tokwatt_chat(flags), gap_s, clients, (count - 1) * clients)
        own[count].append(reading)
        same = f"{reading.requests / reading.time_s} 1000 {tokens} {reading.bytes // reading.requests}"
        bare[count].append(cost(BARE_READER.program, f"{{}} {same}".format, gap_s, clients, 1000))
    sizes = {count: bytes_per_turn(readings) for count, readings in own.items()}
    print(f"{few} and {many} turns: {sizes[few] / 1000:.0f} and {sizes[many] / 1000:.0f} kB a turn")
    for client, readings in [(TOKWATT, own), (BARE_READER, bare)]:
        low_us, high_us = cpu_us_per_turn(readings[few]), cpu_us_per_turn(readings[many])
        print(
            f"  {client.name}: {low_us:.0f} and {high_us:.0f} us a turn, "
            f"{1000 * (high_us - low_us) / (sizes[many] - sizes[few]):.2f} ns for each added byte; "
            f"a conversation takes {many / few * high_us / low_us:.1f} times the CPU "
            f"for {many / few * sizes[many] / sizes[few]:.0f} times the bytes",
            flush=True,
        )


def peer() -> None:
    """A load light enough for AIPerf to hold on one core. Its start-up, which makes all its prompts, is not counted."""
    clients, count, new_tokens, tokens, gap_s, think_s = 30, 6, 2000, 64, 0.025, 0.5
    flags: dict[Path, Callable[[int], str]] = {
        TOKWATT.program: tokwatt_chat(
            f"""--concurrency {clients} --num-prompts {clients} --turns {count} --think-time {think_s}
            --input-len {new_tokens} --output-len {tokens}"""
        ),
        AIPERF.program: lambda port: f"""profile --url http://127.0.0.1:{port} --model paced --tokenizer {MODEL}
            --endpoint-type chat --streaming --concurrency {clients} --conversation-num {clients}
            --conversation-turn-mean {count} --conversation-turn-delay-mean {1000 * think_s} --isl {new_tokens}
            --osl {tokens} --use-server-token-count --no-gpu-telemetry --no-server-metrics --ui-type none
            --artifact-dir out""",
    }
    readings: dict[Path, list[Reading]] = {program: [] for program in flags}
    for program in [*flags] * ROUNDS:
        readings[program].append(cost(program, flags[program], gap_s, clients, count * clients))
    print(f"{clients} conversations of {count} turns")
    for program, rounds in readings.items():
        print(
            f"  {program.name}: {median(one.requests / one.time_s for one in rounds):.1f} turns/s of "
            f"{bytes_per_turn(rounds) / 1000:.0f} kB and "
            f"{median(one.chunks / one.requests for one in rounds):.0f} chunks, "
            f"{cpu_us_per_turn(rounds) / 1000:.2f} ms of CPU a turn"
        )
    ratios = [
        its.cpu_s / its.requests / (ours.cpu_s / ours.requests) for ours, its in zip(*readings.values(), strict=True)
    ]
    print(f"  AIPerf takes {median(ratios):.1f} times tokwatt's CPU ({min(ratios):.1f} to {max(ratios):.1f})")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scale, turns, peer)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"There is no part {unknown.pop()}. {__doc__}")
    for name in sys.argv[1:] or parts:
        parts[name]()
