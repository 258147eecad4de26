# The error of --quick on the real recordings in examples/, and over 300 simulated runs of each kind
build quick
build/bench/quick 300 1000000 examples/captures/* examples/runs/*
