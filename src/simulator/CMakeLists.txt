tokwatt_library(simulator tokwatt::net tokwatt::sensors tokwatt::stats)
