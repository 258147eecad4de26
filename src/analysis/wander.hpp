#pragma once

#include "analysis/metering.hpp"

namespace tokwatt::analysis {

/// The standard error, as a share of the power, that slow changes of the host's temperature add to a span's mean.
/// A span sees too few such changes to learn them from its own power, so they are judged from the dies' temperatures.
double wander_share(const LevelData& data, const Metering& metering, Span span);

}  // namespace tokwatt::analysis
