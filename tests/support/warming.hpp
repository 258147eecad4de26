#pragma once

#include <cmath>

#include "analysis/metering.hpp"
#include "support/simulated_level.hpp"

namespace tokwatt::support {

/// How much of the simulated heat sink's climb from idle to the level's mean power is still to come, by its own spec.
inline double warming_left_c(const simulator::GpuSpec& gpu, const LevelData& data, double time_s) {
  const Span whole{0, *data.level.stop_s};
  const double step_w = analysis::meter(data, DeviceKind::gpu, whole).power_w(whole) - gpu.idle_w;
  // Leakage feeds the heat back, which draws the climb out.
  const double climb_time_s = gpu.sink_time_s / (1 - gpu.leakage_w_per_c * gpu.sink_c_per_w);
  return step_w * gpu.sink_c_per_w * std::exp(-time_s / climb_time_s);
}

}  // namespace tokwatt::support
