#pragma once

#include <optional>

#include "analysis/readings.hpp"

namespace tokwatt::analysis {

/// The averaged power where the sensor gives it, else the instant one.
inline Compact<float> power_reading(const Sample& sample) {
  return sample.power_w ? sample.power_w : sample.instant_power_w;
}

/// Readings that stood still for far longer than this sensor's do. Power that is truly constant is no such fault.
std::optional<ReadingFault> frozen_readings(const DeviceEnergy& device, Span span, const Duty& duty);

}  // namespace tokwatt::analysis
