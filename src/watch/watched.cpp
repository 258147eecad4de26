#include "watch/watched.hpp"

#include "base/format.hpp"

namespace tokwatt::watch {

std::vector<Warning> warnings_of(const Watched& watched) {
  std::vector<Warning> warnings = watched.warnings;
  if (watched.simulated)
    warnings.push_back({"simulated", "These figures are SIMULATED. They describe no real server or GPU."});
  for (const Uncounted& uncounted : watched.ledger.uncounted()) {
    if (uncounted.seconds <= 0) continue;
    warnings.push_back(
        {"time_not_counted", formatted("{:.1f} of {:.1f} s were not counted, first because {}.", uncounted.seconds,
                                       watched.ledger.seconds(), uncounted.first_trouble)});
  }
  return warnings;
}

bool is_simulated(const Device& device) { return device.uuid == "GPU-simulated"; }

}  // namespace tokwatt::watch
