# Whether a wrong J/token is ever called valid, over 1,000 simulated runs with a fault each
build campaign_figures
build/bench/campaign_figures
