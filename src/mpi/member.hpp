#pragma once

#include <memory>
#include <optional>
#include <string>

#include "load/generators.hpp"
#include "mpi/world.hpp"

namespace tokwatt::mpi {

struct Setup {
  load::Endpoint endpoint;
  load::Workload workload;
  int threads = 1;
};

/// From rank 0 to another. Each but `leave` gets one Reply.
struct Order {
  enum class Kind { set_up, report, ready, start, stop, abandon, leave };
  Kind kind = Kind::report;
  std::optional<Setup> setup;
  workload::LevelLoad level;
  workload::Share share;  ///< these two are for `ready` and `start`
  double zero_s = 0;      ///< what this rank's host_clock_s read at the run's time 0
};

struct Reply {
  double heard_s = 0;  ///< these two are on its host_clock_s
  double answered_s = 0;
  double unix_s = 0;  ///< its wall clock at `answered_s`
  std::string host;
  Traffic traffic;
  bool exhausted = false;
  std::int64_t open_requests = 0;
  Batch batch;
  std::optional<std::string> failure;  ///< why it cannot go on
};

/// A clock that never steps, whose zero differs from host to host.
double host_clock_s();

/// One rank's part in the load. Rank 0 has one too.
class Member {
 public:
  Reply obey(Order order);

 private:
  void carry_out(Order& order, Reply& reply);

  Setup setup_;
  workload::Share share_;
  double zero_s_ = 0;
  std::unique_ptr<load::Load> load_;
};

/// What every rank but 0 does, until it is told to leave. Throws RunError if rank 0 falls silent.
void serve_rank_0(World& world);

}  // namespace tokwatt::mpi
