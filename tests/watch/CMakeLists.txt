tokwatt_test(watch tokwatt::watch tokwatt::load tokwatt::simulator)
