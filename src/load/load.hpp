#pragma once

#include <cstdint>

#include "recording/types.hpp"
#include "workload/level_load.hpp"

namespace tokwatt::load {

/// Traffic at a server, as the protocol sees it: from this thread in virtual time, from other threads, or from other
/// hosts. The protocol calls it from one thread, and waits with its own clock.
class Load {
 public:
  virtual ~Load() = default;
  /// Returns what the level offers.
  virtual Traffic start(const workload::LevelLoad& order) = 0;
  /// No new request is due from now on.
  virtual void stop() = 0;
  /// Gives up on the open requests, which stay `unfinished`.
  virtual void abandon() = 0;
  [[nodiscard]] virtual std::int64_t open_requests() = 0;
  /// Whether the request count or the trace has run out.
  [[nodiscard]] virtual bool exhausted() = 0;
  /// Moves what is new into `batch`: a request when it is sent and again when it ends, token bins and events.
  /// Throws RunError, after that, when the client itself cannot go on (no file descriptors or ports).
  virtual void collect(Batch& batch) = 0;
};

}  // namespace tokwatt::load
