# `watch` beside `measure`, its CPU and memory, a week of virtual time, and how often its split of the energy holds
build tokwatt stand_ins watch_figures
need_packages python3
python3 bench/watch/live.py build
build/bench/watch_figures
