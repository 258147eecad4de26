#pragma once

#include <string>
#include <vector>

#include "run/spec.hpp"

// What differs when a run goes on.
namespace tokwatt::run {

/// Each setting that decides what is measured and is not what the segment recorded.
std::vector<std::string> changed_method(const Segment& recorded, const RunSpec& spec);

/// How the requests of a dataset or trace have changed; empty if they have not.
std::string changed_requests(const Segment& before, const Segment& now);

/// What else differs between two starts of one server and could move a figure, as "server_version was X, is now Y".
std::vector<std::string> changed_circumstances(const Segment& before, const Segment& now);

}  // namespace tokwatt::run
