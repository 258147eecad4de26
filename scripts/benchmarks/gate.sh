# When the warm-up gates open, over 100 simulated runs of each kind of load
build gate
build/bench/gate
