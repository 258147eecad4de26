#pragma once

#include <string>
#include <vector>

#include "run/spec.hpp"

// What differs when a run goes on.
namespace tokwatt::run {

/// Whether "gate" means the published gate in this run's settings, as it does in a run that 0.1.0 began.
bool gate_means_published(const RunInfo& info, const std::vector<Level>& levels);

/// Gives every gated level of the spec the published gate.
void use_published_gate(RunSpec& spec);

/// Each setting that decides what is measured and is not what the segment recorded.
std::vector<std::string> changed_method(const Segment& recorded, const RunSpec& spec, bool published_gate);

/// Whether both asked one model for the same kind of requests, so far as they recorded that.
bool asked_alike(const Segment& before, const Segment& now);

/// How the requests of a dataset or trace have changed; empty if they have not.
std::string changed_requests(const Segment& before, const Segment& now);

/// What else differs between two starts of one server and could move a figure, as "server_version was X, is now Y".
std::vector<std::string> changed_circumstances(const Segment& before, const Segment& now);

}  // namespace tokwatt::run
