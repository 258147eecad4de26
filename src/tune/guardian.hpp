#pragma once

#include "net/descriptor.hpp"
#include "run/observer.hpp"
#include "study/server_process.hpp"

namespace tokwatt::tune {

/// A process that outlives this one, however this one ends. It then restores the power limits that this one saved, and
/// stops its server. Make it before any thread, lock or use of NVML, none of which survives a fork.
class Guardian {
 public:
  /// Only the way to stop a server is taken from `commands`.
  Guardian(const study::ServerCommands& commands, bool guards_limits, const run::Observer& observer);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  /// Waits for it to find nothing left to do.
  ~Guardian();

  /// For ServerProcess::Watch::group_pipe.
  [[nodiscard]] int pipe() const { return pipe_.get(); }

 private:
  net::Descriptor pipe_;
  pid_t process_ = 0;
};

}  // namespace tokwatt::tune
