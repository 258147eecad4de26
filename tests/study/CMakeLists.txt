tokwatt_test(study tokwatt::study tokwatt::calibrate)
