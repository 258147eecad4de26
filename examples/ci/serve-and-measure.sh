#!/usr/bin/env bash
# serve-and-measure.sh CONFIG FLAG...: starts vLLM from a config file on GPU 0, measures it, and stops it.
# Both sides of a gate must use one GPU, since two GPUs' sensors can differ by more than the limit.
set -euo pipefail
CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0 vllm serve --config "$1" --host 127.0.0.1 --port 8000 >&2 &
server=$!
trap 'kill $server; wait $server || true' EXIT
tokwatt measure --url http://127.0.0.1:8000 --gpu 0 --wait-for-server 900 "${@:2}"
