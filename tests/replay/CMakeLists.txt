tokwatt_test(replay tokwatt::replay)
