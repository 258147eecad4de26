#pragma once

#include "base/json_node.hpp"
#include "study/protocol.hpp"

// A protocol's `measure:` sections, whose keys are the flags of `measure`. Each throws InputError with the line.
namespace tokwatt::study {

/// The protocol's own.
run::RunPatch read_study_measure(const JsonNode& section);

/// One server's. Its `false` turns a switch off, and takes back what the protocol gave any other flag.
run::RunPatch read_server_measure(const JsonNode& section);

Places places_in(const JsonNode& section);

}  // namespace tokwatt::study
