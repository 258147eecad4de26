# The planner's error on public rows and real vLLM levels that its fit left out, and how often its bands hold
build tokwatt
need_packages python3
python3 bench/planner/held_out.py build/tokwatt
