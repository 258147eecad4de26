tokwatt_test(tune tokwatt::tune)
# These simulate hours of traffic.
target_compile_options(tune_test PRIVATE -O1)
