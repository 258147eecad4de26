#pragma once

#include <string>

#include "planner/fit/observation.hpp"

// Building an observation from a user's own measurement, with the weights that each figure deserves.
namespace tokwatt::planner {

/// TTFT is the noisier figure, and depends on more that the model leaves out.
inline constexpr double ttft_weight = 0.2;

/// Repeats of one load on one deployment fall into one group.
Observation observation_of(const std::string& name, const std::string& source, const Deployment& deployment,
                           const MeanLoad& workload);

/// A value that is not positive is left out, and a `weight` of 0 shows one without fitting it.
void add_measured(Observation& row, Quantity quantity, double value, double weight);

/// The means over requests. `lengths_vary` says that a closed loop's clients are known to be out of step.
void add_latencies(Observation& row, double ttft_ms, double tpot_ms, bool lengths_vary);

/// The median gap between chunks, which is a step without prompts unless most steps have them.
void add_median_gap(Observation& row, double gap_ms);

/// What is wrong, if the row beats its hardware's datasheet: it then describes another deployment, or has other units.
std::optional<std::string> impossible_speed(const Observation& row);
std::optional<std::string> impossible_power(const Observation& row);

}  // namespace tokwatt::planner
