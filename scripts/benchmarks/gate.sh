# When the warm-up gates open on the real recordings in examples/, and over 100 simulated runs of each kind of load
build gate
build/bench/gate 100 2000000 examples/captures/* examples/runs/*
