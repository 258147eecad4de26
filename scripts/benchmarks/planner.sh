# Time of `plan`, `compare` and `recommend`, beside AIConfigurator's search
build tokwatt
need_python aiconfigurator bench/planner/requirements.txt
HF_HUB_OFFLINE=1 "$TOKWATT_TOOLS/aiconfigurator/bin/python" bench/planner/speed.py build/tokwatt
