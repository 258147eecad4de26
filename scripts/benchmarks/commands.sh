# The commands that plans print, given to two releases of vLLM with no GPU (about 16 GB to install)
build tokwatt
export HF_HUB_OFFLINE=1 VLLM_NO_USAGE_STATS=1 VLLM_HOST_IP=127.0.0.1 VLLM_LOGGING_LEVEL=ERROR
for release in 0.26 0.36; do
  need_python "vllm-$release" "bench/vllm/vllm-$release.txt"
  "$TOKWATT_TOOLS/vllm-$release/bin/python" bench/vllm/commands.py "$PWD/build/tokwatt"
done
"$TOKWATT_TOOLS/vllm-0.26/bin/python" bench/vllm/pools.py "$PWD/build/tokwatt"
