#!/usr/bin/env bash
# Records a running vLLM into the current folder: record.sh PART...   (each is a function below)
# SERVER holds the flags that name the server and describe it; VLLM is the vllm command, and TOKENIZER its model folder.
set -uo pipefail
tokwatt=${TOKWATT:-tokwatt}
read -ra server <<<"${SERVER:---url http://127.0.0.1:8000}"
read -ra vllm <<<"${VLLM:-vllm}"

# An overloaded level ends with status 3, and is a result too.
measure() { "$tokwatt" measure "${server[@]}" --note "${NOTE:-}" --seed 1 --quiet --out "$@" >"$1.txt" 2>&1; }
short() { measure "$@" --idle 0 --warmup none --windows 1 --drain 8; }

gated() { measure gated --rate 2,10 --precision 2% --min-time 90 --max-time 120 --warmup-timeout 300; }

probe() { measure probe --probe --warmup none --idle 0; }

loads() {
  short rates --rate 25,40,50,70 --ramp 6 --window 16
  short top-p-rate --rate 40 --ramp 6 --window 14 --top-p 0.9
  short greedy --concurrency 128 --output-len uniform:128:384 --ramp 5 --window 10 --temperature 0
  short top-p --concurrency 128 --output-len uniform:128:384 --ramp 5 --window 10 --top-p 0.9
  short waves --concurrency 1,16,128 --input-len 1024 --output-len 128 --ramp 3 --window 10
  short long-closed --concurrency 1,8 --input-len 16000 --output-len 128 --ramp 4 --window 10
  short long-rate --rate 2 --input-len 8000 --output-len 128 --ramp 3 --window 18
}

# For a second model, where time is short.
brief() {
  short closed --concurrency 1,8,32,128 --output-len uniform:128:384 --ramp 5 --window 11
  short rates --rate 5,15 --ramp 6 --window 14
  short long-closed --concurrency 4 --input-len 4000 --output-len 128 --ramp 3 --window 9
  measure quick --rate 10 --quick --idle 3
  short more --rate 30 --ramp 6 --window 14
}

# A pool of about 40,000 tokens. First the conversations grow; then more are open, at the same length and turns a second.
eviction() {
  local level open longest_think_s context
  for level in "16 4 500" "16 4 2000" "16 4 4000" "8 1.4 2000" "32 9.4 2000"; do
    read -r open longest_think_s context <<<"$level"
    short "eviction-$open-$context" --api chat --concurrency "$open" --turns 4 --think-time "uniform:0:$longest_think_s" \
      --context-len "$context" --input-len 100 --output-len 50 --ramp 0 --window 30
  done
}

# From light load to near capacity: RATES in 256 + 256 tokens, and CLIENTS out of step. An answer takes ANSWER_S at most.
sweep() {
  local brief=(--idle 0 --warmup none --windows 1 --ramp "$((ANSWER_S + 2))" --drain "$((2 * ANSWER_S))")
  measure sweep-closed --concurrency "$CLIENTS" --output-len uniform:128:384 --window 14 "${brief[@]}"
  measure sweep-rates --rate "$RATES" --window 24 "${brief[@]}"
}

# One command line for both clients. Arrivals are evenly spaced, since the two draw different Poisson streams.
agreement() {
  local name load seed=0 flags
  for load in "rate --request-rate 20 --burstiness inf --num-prompts 300" "single --max-concurrency 1 --num-prompts 9" \
    "closed --max-concurrency 32 --num-prompts 256"; do
    read -r name load <<<"$load"
    read -ra flags <<<"$load --random-input-len 256 --random-output-len 256 --ignore-eos --temperature 0 --save-result"
    "${vllm[@]}" bench serve --model "$TOKENIZER" --served-model-name "$MODEL" --dataset-name random --seed $((++seed)) \
      "${flags[@]}" --result-filename "agreement-$name-vllm.json" >"agreement-$name-vllm.txt" 2>&1
    measure "agreement-$name" --idle 0 "${flags[@]}" --result-filename "agreement-$name-tokwatt.json"
  done
}

for part; do
  echo "$part, at $SECONDS s"
  "$part"
done
