# How near `tune` comes to an exhaustive grid, how often it claims a saving that is not there, and what 30 kills leave
build tokwatt stand_ins tune_figures
need_python python scripts/requirements.txt
build/bench/tune_figures
TOKWATT_KILLS=30 "$TOKWATT_TOOLS/python/bin/pytest" -qs tests/e2e/test_tune_live.py -k killed_at_random
