#include "watch/watched.hpp"

#include "analysis/run.hpp"
#include "base/format.hpp"
#include "simulator/gpu.hpp"

namespace tokwatt::watch {

std::vector<Warning> warnings_of(const Watched& watched) {
  std::vector<Warning> warnings = watched.warnings;
  if (watched.simulated) warnings.push_back(analysis::simulated_warning());
  for (const Uncounted& uncounted : watched.ledger.uncounted()) {
    if (uncounted.seconds <= 0) continue;
    warnings.push_back(
        {"time_not_counted", formatted("{:.1f} of {:.1f} s were not counted, first because {}.", uncounted.seconds,
                                       watched.ledger.seconds(), uncounted.first_trouble)});
  }
  for (const auto& [name, server] : watched.ledger.servers()) {
    if (server.overdue_s() <= 0) continue;
    warnings.push_back({"counters_stood_still",
                        formatted("{} had requests running for {:.0f} s with no token counted. That energy is in the "
                                  "figures: right if the server hung, too high if only its metrics did.",
                                  name, server.overdue_s())});
  }
  if (watched.ledger.servers_grew()) {
    warnings.push_back({"servers_changed",
                        "More servers reported later than at first. If they were serving before "
                        "Prometheus scraped them, J/token is too high. --url requires each throughout."});
  }
  return warnings;
}

bool is_simulated(const Device& device) { return device.uuid == simulator::gpu_uuid; }

}  // namespace tokwatt::watch
