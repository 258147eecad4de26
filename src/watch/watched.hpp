#pragma once

#include <vector>

#include "base/error.hpp"
#include "watch/ledger.hpp"

namespace tokwatt::watch {

/// A watch so far, or once it is over.
struct Watched {
  Ledger ledger;
  double now_s = 0;  ///< on the ledger's clock
  bool simulated = false;
  std::optional<double> started_unix_s;
  std::vector<Warning> warnings;  ///< of the sensors
};

/// The sensors' warnings, and one for each cause of time that was not counted.
std::vector<Warning> warnings_of(const Watched& watched);

bool is_simulated(const Device& device);

}  // namespace tokwatt::watch
