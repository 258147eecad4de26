# The planner's error on public runs of separate prefill and decode pools, beside AIConfigurator's
build tokwatt
need_python aiconfigurator bench/planner/requirements.txt
HF_HUB_OFFLINE=1 "$TOKWATT_TOOLS/aiconfigurator/bin/python" bench/planner/pools.py build/tokwatt --peer
