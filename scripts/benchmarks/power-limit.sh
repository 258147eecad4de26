# The planner's error under a power limit, on each type of GPU that its fit did not see
build tokwatt
need_packages python3
python3 bench/planner/power_limit.py build/tokwatt
