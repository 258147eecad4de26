#pragma once

#include "recording/types.hpp"
#include "tune/space.hpp"

namespace tokwatt::tune {

struct Rules {
  double budget_s = 7200;
  int trials = 20;  ///< of the search, the baseline's among them
  int repeats = 3;  ///< pairs of confirming runs
};
inline constexpr int most_trials = 100;
inline constexpr int most_repeats = 16;

/// What a run was begun with.
struct Registration {
  Space space;
  Rules rules;
};

/// As RunInfo::protocol_json.
std::string registration_json(const Registration& registration);
/// Nothing for a run that `tune` did not make.
std::optional<Registration> registration_of(const RunInfo& info);

}  // namespace tokwatt::tune
