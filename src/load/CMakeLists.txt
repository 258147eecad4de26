tokwatt_library(load tokwatt::workload tokwatt::net tokwatt::recording tokwatt::stats Boost::headers)
