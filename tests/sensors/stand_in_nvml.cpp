// A libnvidia-ml.so.1 for machines with no GPU. With MINIMAL it has only what tokwatt requires.
// Its records are declared apart from tokwatt's, so that a slip in either shows.
#include <algorithm>
#include <cstdio>

#include "sensors/stand_in.hpp"

using stand_in::gpu_of;
using stand_in::setting;

namespace {

template <typename Value>
int give(void* device, const char* signal, Value* target, double value) {
  const long gpu = gpu_of(device);
  const int status = static_cast<int>(setting(std::string(signal) + "_status", setting("status", 0, gpu), gpu));
  if (status == 0) *target = static_cast<Value>(value);
  return status;
}

/// A limit outlives the process that set it, so each one set is added to a file beside the orders: "GPU MILLIWATTS".
std::string limits_file() {
  const char* orders = std::getenv("TOKWATT_STAND_IN");
  return orders != nullptr ? std::string(orders) + ".limits" : "";
}

double limit_mw(long gpu) {
  double limit = 1000 * setting("limit_w", 700, gpu);
  std::ifstream file(limits_file());
  for (long of = 0, milliwatts = 0; file >> of >> milliwatts;)
    limit = of == gpu ? static_cast<double>(milliwatts) : limit;
  return limit;
}

/// A GPU that is ordered to be `capped` draws no more than its limit.
double drawn_w(long gpu) {
  return setting("capped", 0, gpu) != 0 ? std::min(stand_in::power_w(gpu), limit_mw(gpu) / 1000)
                                        : stand_in::power_w(gpu);
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return static_cast<int>(setting("init_status", 0)); }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(setting("gpus", 1));
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  *device = stand_in::handle_of(index);
  return static_cast<int>(setting("handle_status", 0, index));
}

int nvmlDeviceGetUUID(void* device, char* text, unsigned length) {
  std::snprintf(text, length, "GPU-%08ld-0000-0000-0000-000000000000", gpu_of(device));
  return 0;
}

int nvmlDeviceGetName(void*, char* text, unsigned length) {
  std::snprintf(text, length, "Stand-in GPU");
  return 0;
}

int nvmlDeviceGetPowerUsage(void* device, unsigned* milliwatts) {
  return give(device, "power", milliwatts, 1000 * drawn_w(gpu_of(device)));
}

#ifndef MINIMAL
constexpr unsigned lowest_limit_mw = 200'000;
constexpr unsigned highest_limit_mw = 700'000;

struct FieldValue {
  unsigned field_id, scope_id;
  long long timestamp, latency;
  int value_type, status;
  unsigned value, rest_of_union;
};

struct ProcessInfo {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  std::snprintf(text, length, "999.0");
  return 0;
}

int nvmlDeviceGetEnforcedPowerLimit(void* device, unsigned* milliwatts) {
  return give(device, "limit", milliwatts, limit_mw(gpu_of(device)));
}

int nvmlDeviceGetPowerManagementLimit(void* device, unsigned* milliwatts) {
  return give(device, "limit", milliwatts, limit_mw(gpu_of(device)));
}

int nvmlDeviceGetPowerManagementLimitConstraints(void* device, unsigned* lowest_mw, unsigned* highest_mw) {
  *lowest_mw = lowest_limit_mw;
  return give(device, "limit", highest_mw, highest_limit_mw);
}

int nvmlDeviceSetPowerManagementLimit(void* device, unsigned milliwatts) {
  if (const int status = static_cast<int>(setting("set_limit_status", 0, gpu_of(device)))) return status;
  if (milliwatts < lowest_limit_mw || milliwatts > highest_limit_mw) return 2;
  std::ofstream(limits_file(), std::ios::app) << gpu_of(device) << ' ' << milliwatts << '\n';
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void* device, unsigned long long* millijoules) {
  return give(device, "energy", millijoules, 1000 * stand_in::energy_j(gpu_of(device), drawn_w(gpu_of(device))));
}

int nvmlDeviceGetFieldValues(void* device, int count, FieldValue* fields) {
  for (FieldValue* field = fields; field != fields + count; ++field) {
    field->value_type = 1;
    field->rest_of_union = 0xDEADBEEF;
    const bool known = field->field_id == 186 && field->scope_id == 0;
    field->status = known ? give(device, "power", &field->value, 1000 * drawn_w(gpu_of(device))) : 3;
  }
  return 0;
}

int nvmlDeviceGetTemperature(void* device, int sensor, unsigned* celsius) {
  return sensor != 0 ? 2 : give(device, "old_temperature", celsius, setting("temperature_c", 40, gpu_of(device)));
}

int nvmlDeviceGetTemperatureV(void* device, int* record) {
  if (record[0] != 0x100000C) return 25;
  return give(device, "temperature", &record[2], setting("temperature_c", 40, gpu_of(device)));
}

int nvmlDeviceGetClockInfo(void* device, int clock, unsigned* mhz) {
  return give(device, "clock", mhz, clock == 1 ? 1980 : 1);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* device, unsigned long long* mask) {
  return give(device, "reasons", mask, setting("reasons", 0, gpu_of(device)));
}

int nvmlDeviceGetMigMode(void* device, unsigned* current, unsigned* pending) {
  *pending = 0;
  return give(device, "mig", current, setting("mig", 0, gpu_of(device)));
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* device, unsigned* count, ProcessInfo* processes) {
  const unsigned room = *count;
  const int status = give(device, "processes", count, setting("processes", 1, gpu_of(device)));
  if (status != 0) return status;
  if (*count > room) return 7;
  for (unsigned at = 0; at < *count; ++at) processes[at] = {1000 + at, 1ULL << 33, ~0U, ~0U};
  return 0;
}
#endif
}
