#pragma once

#include <string>
#include <vector>

#include "analysis/metering.hpp"
#include "stats/curve.hpp"

// Whether a device's readings can be true. It needs no level and no requests, only the readings and a count of tokens.
namespace tokwatt::analysis {

struct ReadingFault {
  std::string what;       ///< follows the device's name: "read 0 W for 30 s from 40 s on"
  double doubtful_j = 0;  ///< how much of the span's energy it may have moved
};

/// What is known of the work that a device did.
struct Duty {
  const stats::Curve& tokens;  ///< the running count of output tokens
  bool shared = false;         ///< other devices serve too, so this one may rest while tokens come
};

/// Readings of the span that are frozen, below what a serving board draws, past its limit, or at odds with each other.
/// The readings outside the span show how the sensor usually behaves.
std::vector<ReadingFault> reading_faults(const DeviceEnergy& device, Span span, const Duty& duty);

/// Whether the faults may have moved the device's energy over the span by more than 1 %.
bool spoil_energy(const std::vector<ReadingFault>& faults, const DeviceEnergy& device, Span span);

}  // namespace tokwatt::analysis
