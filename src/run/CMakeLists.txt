tokwatt_library(run tokwatt::analysis tokwatt::load tokwatt::sensors tokwatt::simulator)
