#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "run/rig.hpp"
#include "run/spec.hpp"

// A run's provenance: what was in force, and on what.
namespace tokwatt::run {

/// A level's phases.
Json phases_json(const LevelSpec& plan);

/// What decides the figures, with every default filled in. Where the server is, is no part of it.
Json method_document(const RunPatch& patch, const RunSpec& spec);

/// The server as it is found now, and the settings in force on it.
Segment describe_segment(const RunSpec& spec, const Rig& rig);

/// How long each level of the segment had traffic, where its warm-up was fixed.
double recorded_level_s(const Segment& segment);

/// Each value that differs between two documents, as "window_s was 240, is now 60".
std::vector<std::string> differences(const Json& before, const Json& after);

}  // namespace tokwatt::run
