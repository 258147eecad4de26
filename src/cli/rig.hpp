#pragma once

#include <memory>

#include "cli/measure_options.hpp"
#include "load/generators.hpp"
#include "load/handshake.hpp"

namespace tokwatt::cli {

/// A server that has answered its probe, and the sensors beside it: real ones, or the demo's in virtual time.
class Rig {
 public:
  virtual ~Rig() = default;
  /// Starts the sensors and the generators, on a clock that reads `now_s`. The rig must outlive what it returns.
  virtual run::Instruments start(double now_s) = 0;

  load::Endpoint endpoint;
  load::Workload workload;
  load::ServerInfo server;
  std::vector<Device> devices;
  std::vector<Warning> warnings;
  bool simulated = false;
};

/// Fails before any load if a sensor, the workload or the server is at fault.
std::unique_ptr<Rig> open_rig(const MeasureOptions& options, std::uint64_t seed, int segment,
                              const load::LoadMaker& maker);

}  // namespace tokwatt::cli
