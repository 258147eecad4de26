# How often the interval on J/turn holds the truth, over 100 simulated runs of each load of conversations
build turn_coverage
build/bench/turn_coverage
