#pragma once

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>

// What the stand-in driver libraries share. They take their orders from the file that TOKWATT_STAND_IN names, one
// "NAME VALUE" a line, and read it at every call, so that a test can change a GPU while it is being measured.
namespace stand_in {

/// "NAME.GPU" sets one GPU, "NAME" all of them.
inline double setting(const std::string& name, double otherwise, long gpu = -1) {
  const char* path = std::getenv("TOKWATT_STAND_IN");
  std::ifstream file(path != nullptr ? path : "");
  std::string key;
  for (double value = 0; file >> key >> value;) {
    if (key == name || key == name + "." + std::to_string(gpu)) otherwise = value;
  }
  return otherwise;
}

inline double power_w(long gpu) { return setting("power_w", 100, gpu); }

/// The integral of the power, times `counter_gain`.
inline double energy_j(long gpu, double drawn_w) {
  using Clock = std::chrono::steady_clock;
  struct Counter {
    Clock::time_point read_at = Clock::now();
    double joules = 5000;
  };
  static Counter counters[16];
  Counter& counter = counters[gpu];
  const Clock::time_point now = Clock::now();
  counter.joules +=
      std::chrono::duration<double>(now - counter.read_at).count() * drawn_w * setting("counter_gain", 1, gpu);
  counter.read_at = now;
  return counter.joules;
}

inline double energy_j(long gpu) { return energy_j(gpu, power_w(gpu)); }

/// A handle is its GPU's index plus one.
inline long gpu_of(void* handle) { return reinterpret_cast<long>(handle) - 1; }
inline void* handle_of(long gpu) { return reinterpret_cast<void*>(gpu + 1); }  // NOLINT(performance-no-int-to-ptr)

}  // namespace stand_in
