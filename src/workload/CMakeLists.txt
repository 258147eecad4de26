tokwatt_library(workload tokwatt::base tokwatt::stats)
