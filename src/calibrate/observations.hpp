#pragma once

#include <string>
#include <vector>

#include "planner/fit/observation.hpp"

namespace tokwatt::calibrate {

/// Measurements of the user's own, as the fit takes them.
struct Observed {
  std::vector<planner::Observation> rows;
  std::vector<Warning> warnings;
  bool simulated = false;

  /// Leaves out, with a warning, what the hardware cannot have done. Throws InputError past the most that one
  /// calibration takes.
  void add(planner::Observation row);
};

/// Adds a run folder, a capture, a result file of `vllm bench serve`, or a table of figures.
void observe(Observed& observed, const std::string& source, const planner::Question& flags);

}  // namespace tokwatt::calibrate
