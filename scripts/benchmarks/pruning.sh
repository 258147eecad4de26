# What the pruned search of `recommend` finds, against an exhaustive one
build tokwatt
need_packages python3
python3 bench/recommend/pruning.py build/tokwatt
