# How often the J/token interval holds the truth, over 300 simulated runs of each kind
build coverage
build/bench/coverage
