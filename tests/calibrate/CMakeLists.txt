tokwatt_test(calibrate tokwatt::calibrate)
