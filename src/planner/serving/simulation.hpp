#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "planner/serving/scheduler.hpp"

namespace tokwatt::planner {

/// Where in a simulation a stride falls.
enum class Stretch { opening, measured, other };
using StrideObserver = std::function<void(const Stride&, Stretch)>;

/// What one replica is offered, and how much of it is measured.
struct Offer {
  std::optional<double> rate;  ///< conversations a second; without one, the clients are a closed loop
  double clients = 0;          ///< with a rate, a cap if it is not 0
  bool backlogged = false;     ///< requests reach the scheduler at once
  double slowdown = 1;         ///< of the whole server
  StrideObserver observer;

  /// The conversations that are open at the start, each at a random turn, and how many of them are being answered.
  /// With none, a closed loop's clients all start together.
  int open = 0;
  int answering = 0;
  double think_factor = 1;
  int warm_up = 0;  ///< requests
  int measured = 0;
  std::optional<int> most_waiting;  ///< past this the replica has fallen behind for good
};

/// One request's latencies, from when it was due.
struct Timing {
  double ttft_s = 0;
  double e2e_s = 0;
  int output_tokens = 0;

  [[nodiscard]] double tpot_s() const { return output_tokens > 1 ? (e2e_s - ttft_s) / (output_tokens - 1) : 0; }
};

/// Of one replica.
struct Simulation {
  Serving means;
  std::vector<Timing> requests;
  double opening_ttft_s = 0;    ///< of the clients that started together
  double frontend_s = 0;        ///< the part of the mean TTFT that is spent outside the engine
  double streamed = 0;          ///< the decodes of a mean step
  double found_busy_share = 0;  ///< of the requests
  Awaited awaited = Awaited::nothing;
};

/// The script's clients against the scheduler.
Simulation simulate(const Replica& replica, const Script& script, const Offer& offer);

}  // namespace tokwatt::planner
