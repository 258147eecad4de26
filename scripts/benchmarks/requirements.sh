# How often --require passes no change, and a true regression
build requirements
build/bench/requirements
