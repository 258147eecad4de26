# The commands that plans print, given to two releases each of vLLM and SGLang with no GPU (about 16 GB to install)
build tokwatt
export HF_HUB_OFFLINE=1 VLLM_NO_USAGE_STATS=1 VLLM_HOST_IP=127.0.0.1 VLLM_LOGGING_LEVEL=ERROR
for release in 0.26 0.36; do
  need_python "vllm-$release" "bench/vllm/vllm-$release.txt"
  "$TOKWATT_TOOLS/vllm-$release/bin/python" bench/vllm/commands.py "$PWD/build/tokwatt"
done
"$TOKWATT_TOOLS/vllm-0.26/bin/python" bench/vllm/pools.py "$PWD/build/tokwatt"
"$TOKWATT_TOOLS/vllm-0.26/bin/python" bench/vllm/pool_commands.py "$PWD/build/tokwatt"
for release in 0.5.12 1.0.1; do
  home=$TOKWATT_TOOLS/sglang-$release
  if [[ ! -d $home/sglang ]]; then
    "$TOKWATT_TOOLS/vllm-0.26/bin/pip" install -q --target "$home" -r bench/planner/sglang.txt
    "$TOKWATT_TOOLS/vllm-0.26/bin/pip" install -q --target "$home" --no-deps "sglang==$release"
  fi
  PYTHONPATH=$home "$TOKWATT_TOOLS/vllm-0.26/bin/python" bench/planner/sglang_commands.py "$PWD/build/tokwatt" "$release"
done
