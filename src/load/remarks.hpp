#pragma once

#include <vector>

#include "load/usage.hpp"
#include "load/workload.hpp"
#include "recording/types.hpp"

namespace tokwatt::load {

/// What a reader of the result should know about how this answer's tokens were counted. Each has a fixed text for its
/// code, since a level reports it once however many answers it fits.
struct Remark {
  const char* code;
  const char* message;
};

std::vector<Remark> remarks_on(const Request& request, bool counted_each_chunk, Certainty certainty,
                               const Workload& workload);

}  // namespace tokwatt::load
