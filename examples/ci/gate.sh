#!/usr/bin/env bash
# gate.sh A B: passes if B takes at most 2 % more energy than A, and meets the latency targets.
# Each is a command that takes the flags of `tokwatt measure`, such as 'tokwatt measure --demo'.
set -euo pipefail
load=(--rate 20 --precision 1% --goodput ttft:500 tpot:20 --quiet)

# The sides take turns, so that a host that drifts moves both. A run that is not valid (3) is left for diff to report.
for repeat in 1 2 3; do
  $1 "${load[@]}" --seed "1$repeat" --out "runs/a$repeat" >/dev/null || (($? == 3))
  $2 "${load[@]}" --seed "2$repeat" --out "runs/b$repeat" >/dev/null || (($? == 3))
done

tokwatt diff --a runs/a? --b runs/b? --require 'j_per_token<=+2%' --require targets \
  --junit gate.xml --markdown | tee gate.md
