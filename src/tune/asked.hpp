#pragma once

#include "run/run_folder.hpp"
#include "tune/space.hpp"

namespace tokwatt::tune {

/// The flags of `tune`, as they were typed.
struct Asked {
  std::optional<std::string> serve;
  std::optional<std::string> stop;
  std::vector<std::string> vary;
  std::optional<std::string> power_limit;
  std::optional<std::string> budget;
  std::optional<int> trials;
  std::optional<int> repeats;
  std::optional<double> peak_rate;  ///< of a --workload whose mean is the load
  run::RunPatch patch;
  run::Destination destination;
};

}  // namespace tokwatt::tune
