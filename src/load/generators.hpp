#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "load/endpoint.hpp"
#include "load/load.hpp"
#include "load/workload.hpp"

namespace tokwatt::load {

/// Load on the caller's thread, which moves only while the caller sleeps on `transport`. That must outlive it.
std::unique_ptr<Load> make_load(net::Transport& transport, const Endpoint& endpoint, Workload workload);

/// Load from threads of its own, so that nothing the caller does can delay a request or a stamp.
std::unique_ptr<Load> make_threaded_load(const Endpoint& endpoint, Workload workload, const SteadyClock& clock,
                                         int threads, workload::Share share = {});

/// How a command gets its load on a real server: from this host's threads, or from every host under MPI.
using LoadMaker = std::function<std::unique_ptr<Load>(const Endpoint&, Workload, const SteadyClock&, int threads)>;

}  // namespace tokwatt::load
