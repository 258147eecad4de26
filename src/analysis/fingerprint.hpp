#pragma once

#include <optional>
#include <vector>

#include "recording/recording.hpp"

namespace tokwatt::analysis {

/// What a run shares with its copies and exports, and with no other run.
struct Fingerprint {
  std::optional<double> zero_unix_s;  ///< tells simulated runs of one seed apart; an export's CSV files alone lack it
  std::vector<double> ends_s;         ///< of its first requests

  [[nodiscard]] bool matches(const Fingerprint& other) const;
};

Fingerprint fingerprint_of(const recording::Recording& recording);

}  // namespace tokwatt::analysis
