#pragma once

#include "run/spec.hpp"
#include "tune/guardian.hpp"
#include "tune/power_limits.hpp"
#include "tune/trial.hpp"

namespace tokwatt::tune {

/// The real server and its GPUs, set to one candidate at a time. It leaves them as it found them.
class Testbed {
 public:
  /// Starts nothing. Throws InputError or RunError if the sensors, the URL or the limits stand in the way.
  Testbed(study::ServerCommands commands, const run::Site& site, std::optional<Range> range_w, const Guardian& guardian,
          const run::Observer& observer);

  /// Null if they are left alone.
  [[nodiscard]] const PowerLimits* limits() const { return limits_ ? &*limits_ : nullptr; }
  /// The mean time of a restart so far.
  [[nodiscard]] double start_s() const { return starts_ > 0 ? starting_s_ / starts_ : 0; }
  [[nodiscard]] bool server_answers() const { return watch_.listening(); }

  /// Starts the server, unless it runs with these flags already. Throws study::StartFailure if that takes over
  /// `timeout_s` or fails.
  void prepare(const Space& space, Candidate candidate, double timeout_s);
  void stop_server();
  /// Throws RunError if a limit cannot be restored.
  void finish();

 private:
  study::ServerCommands commands_;
  study::ServerProcess::Watch watch_;
  const run::Observer* observer_;
  std::optional<PowerLimits> limits_;
  std::optional<study::ServerProcess> server_;
  int variant_ = 0;
  int starts_ = 0;
  double starting_s_ = 0;
};

}  // namespace tokwatt::tune
