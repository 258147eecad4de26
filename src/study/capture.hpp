#pragma once

#include "run/run_folder.hpp"
#include "study/protocol.hpp"

namespace tokwatt::study {

/// How to tell that a server at this endpoint has started. It keeps a reference to the observer.
ServerProcess::Watch watch_of(const load::Endpoint& endpoint, const run::Observer& observer);

/// Measures the protocol's cells into a run folder, starting and stopping its servers. `typed` outranks the protocol,
/// and is disclosed with `deviations` where it changes the method.
run::Recorded capture(const Protocol& protocol, const run::RunPatch& typed, const std::vector<std::string>& deviations,
                      const run::Destination& destination, const run::Observer& observer);

}  // namespace tokwatt::study
