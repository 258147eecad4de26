#pragma once

#include <functional>

#include "sensors/live_meter.hpp"
#include "watch/scraper.hpp"
#include "watch/watched.hpp"

namespace tokwatt::watch {

struct LiveSpec {
  std::vector<ServerAddress> servers;
  sensors::SensorChoice sensors;
  double interval_s = 1;
  std::optional<double> duration_s;
  bool with_lengths = false;
  bool waits_for_servers = false;  ///< a service may start before its server does
};

struct Onlooker {
  std::function<void(const Watched&)> show;  ///< at least twice a second
  std::function<int()> interrupts;
};

/// Counts until the duration is over or the user interrupts. Throws InputError or RunError only at the start.
Watched watch_live(const LiveSpec& spec, const Onlooker& onlooker);

}  // namespace tokwatt::watch
