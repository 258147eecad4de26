#pragma once

#include <cstddef>
#include <cstdint>

#include "sensors/shared_library.hpp"

// The part of NVML's binary interface that is used, declared here so that building needs no CUDA toolkit.
namespace tokwatt::sensors::nvml {

using Handle = void*;

inline constexpr int success = 0;
inline constexpr int no_permission = 4;
inline constexpr int insufficient_size = 7;
inline constexpr int gpu_is_lost = 15;

/// A status in words.
std::string meaning(int status);

inline constexpr int die_sensor = 0;
inline constexpr int sm_clock = 1;
inline constexpr unsigned instant_power_field = 186;

struct FieldValue {
  unsigned id = 0;
  unsigned scope = 0;
  std::int64_t timestamp_us = 0;
  std::int64_t latency_us = 0;
  int type = 0;
  int status = -1;
  std::uint64_t value = 0;  ///< a union, read by `type`
};
static_assert(sizeof(FieldValue) == 40 && offsetof(FieldValue, value) == 32);

struct Temperature {
  unsigned version = 12 | (1U << 24);  ///< the size, and version 1
  int sensor = die_sensor;
  int celsius = 0;
};
static_assert(sizeof(Temperature) == 12);

struct Process {
  unsigned pid;
  std::uint64_t memory_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};
static_assert(sizeof(Process) == 24);

struct Api {
  Api() {
    const SharedLibrary library({"libnvidia-ml.so.1"}, "NVIDIA's driver");
    library.require(init, {"nvmlInit_v2", "nvmlInit"});
    library.require(shutdown, {"nvmlShutdown"});
    library.require(count, {"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"});
    library.require(handle_at, {"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"});
    library.require(uuid, {"nvmlDeviceGetUUID"});
    library.require(name, {"nvmlDeviceGetName"});
    library.require(power_mw, {"nvmlDeviceGetPowerUsage"});
    library.find(driver_version, {"nvmlSystemGetDriverVersion"});
    library.find(power_limit_mw, {"nvmlDeviceGetEnforcedPowerLimit"});
    library.find(energy_mj, {"nvmlDeviceGetTotalEnergyConsumption"});
    library.find(fields, {"nvmlDeviceGetFieldValues"});
    library.find(temperature, {"nvmlDeviceGetTemperature"});
    library.find(versioned_temperature, {"nvmlDeviceGetTemperatureV"});
    library.find(clock_mhz, {"nvmlDeviceGetClockInfo"});
    library.find(event_reasons, {"nvmlDeviceGetCurrentClocksEventReasons"});
    library.find(throttle_reasons, {"nvmlDeviceGetCurrentClocksThrottleReasons"});
    library.find(mig_mode, {"nvmlDeviceGetMigMode"});
    // The name without a version takes a shorter record.
    library.find(processes, {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"});
  }

  VendorFunction<> init, shutdown;
  VendorFunction<unsigned*> count;
  VendorFunction<unsigned, Handle*> handle_at;
  VendorFunction<char*, unsigned> driver_version;
  VendorFunction<Handle, char*, unsigned> uuid, name;
  VendorFunction<Handle, unsigned*> power_mw, power_limit_mw;
  VendorFunction<Handle, std::uint64_t*> energy_mj, event_reasons, throttle_reasons;
  VendorFunction<Handle, int, FieldValue*> fields;
  VendorFunction<Handle, int, unsigned*> temperature, clock_mhz;
  VendorFunction<Handle, Temperature*> versioned_temperature;
  VendorFunction<Handle, unsigned*, unsigned*> mig_mode;
  VendorFunction<Handle, unsigned*, Process*> processes;
};

}  // namespace tokwatt::sensors::nvml
