#pragma once

#include "recording/outline.hpp"

namespace tokwatt::recording {

/// The pairs of --deployment as Segment::deployment_json. Throws InputError.
std::string deployment_document(const std::vector<std::string>& pairs);

/// The level's segment. A run with none, such as a capture, is one segment that its own fields describe.
Segment segment_for(const RunInfo& info, const Level& level);

/// The first segment of each server that differs from those before it in name, address, model, version or deployment.
std::vector<Segment> distinct_servers(const RunInfo& info);

/// Gives segments to a run from before they were recorded. Of a study's later servers, that knew only what its
/// protocol and flags say. Throws InputError for a level that is of no segment.
void complete_segments(Outline& outline);

}  // namespace tokwatt::recording
