"""CPU per chunk, TTFT error and the highest trustworthy chunk rate of each client, in interleaved rounds."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from clients import BARE_READER, PEERS, TOKWATT, Client
from step import Load, Outcome, percentile, run_step

LADDER = [32, 63, 125, 250, 500, 1000, 2000, 4000, 8000]  # streams, of 40 chunks/s each
ERROR_LIMIT_MS = 10
ROUNDS = 5  # one hiccup of the machine is enough to spoil a p99


def interleaved(clients: list[Client], load: Load) -> dict[Client, list[Outcome]]:
    """Each round begins with another client, so that none always follows the same one."""
    outcomes: dict[Client, list[Outcome]] = {client: [] for client in clients}
    for first in range(ROUNDS):
        for place in range(len(clients)):
            client = clients[(first + place) % len(clients)]
            with tempfile.TemporaryDirectory() as folder:
                outcomes[client].append(run_step(client, load, Path(folder)))
    return outcomes


def errors_ms(rounds: list[Outcome], percent: int) -> list[float]:
    return [percentile(outcome.ttft_errors_ms, percent) for outcome in rounds]


def holds(load: Load, rounds: list[Outcome]) -> bool:
    keeps_pace = median(outcome.chunks_per_s for outcome in rounds) >= 0.95 * load.chunks_per_s
    return keeps_pace and median(errors_ms(rounds, 99)) <= ERROR_LIMIT_MS


def row(client: Client, load: Load, rounds: list[Outcome], own: list[Outcome]) -> str:
    ratio = median(its.cpu_us_per_chunk / ours.cpu_us_per_chunk for its, ours in zip(rounds, own, strict=True))
    worst_ms = median(max(outcome.ttft_errors_ms, default=float("inf")) for outcome in rounds)
    return (
        f"{client.name:<18}{median(outcome.chunks_per_s for outcome in rounds):>9,.0f}"
        f"{median(outcome.cpu_us_per_chunk for outcome in rounds):>10.1f}{ratio:>11.2f}"
        f"{'yes' if holds(load, rounds) else 'no':>6}{median(errors_ms(rounds, 50)):>10.2f}"
        f"{median(errors_ms(rounds, 99)):>8.2f}{worst_ms:>8.1f}  "
        f"{' '.join(f'{p99:.2f}' for p99 in errors_ms(rounds, 99))}"
    )


def main() -> None:
    others = {client.program.name: client for client in (BARE_READER, *PEERS)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", nargs="+", choices=others, default=list(others))
    parser.add_argument("--streams", nargs="+", type=int, default=LADDER)
    options = parser.parse_args()
    climbing = [TOKWATT, *(others[name] for name in options.against)]
    print(f"{'Medians':<18} chunks/s  us/chunk  x tokwatt  held  TTFT error, ms: p50, p99, worst; each round's p99")
    for load in map(Load, options.streams):
        outcomes = interleaved(climbing, load)
        for client, rounds in outcomes.items():
            print(row(client, load, rounds, outcomes[TOKWATT]), flush=True)
        held = [client for client in climbing if holds(load, outcomes[client])]
        if not held:
            break
        # The ratios need tokwatt at every step.
        climbing = [TOKWATT, *(client for client in held if client != TOKWATT)]


if __name__ == "__main__":
    main()
