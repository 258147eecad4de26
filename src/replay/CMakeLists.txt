tokwatt_library(replay tokwatt::load)
