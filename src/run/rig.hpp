#pragma once

#include <memory>

#include "load/generators.hpp"
#include "load/handshake.hpp"
#include "run/spec.hpp"

namespace tokwatt::simulator {
struct GpuSpec;
}

namespace tokwatt::run {

/// A server that has answered its handshake, and the sensors beside it: real ones, or the demo's in virtual time.
class Rig {
 public:
  virtual ~Rig() = default;
  /// Starts the sensors and the generators, on a clock that reads `now_s`. The rig must outlive what it returns.
  virtual Instruments start(double now_s) = 0;

  load::Endpoint endpoint;
  load::Workload workload;
  std::string requests_sha256;  ///< of what its file holds, however that is laid out
  load::ServerInfo server;
  std::vector<Device> devices;
  std::vector<Warning> warnings;
  bool simulated = false;

 protected:
  /// Reads the workload.
  Rig(const RunSpec& spec, std::uint64_t seed);
};

/// The simulated GPU that the site asks for.
simulator::GpuSpec demo_gpu(const Site& site);

/// Fails before any load if a sensor, the workload or the server is at fault.
std::unique_ptr<Rig> open_rig(const RunSpec& spec, std::uint64_t seed, int segment, const load::LoadMaker& maker);

}  // namespace tokwatt::run
