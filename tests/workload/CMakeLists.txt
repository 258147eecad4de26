tokwatt_test(workload tokwatt::workload)
