#pragma once

#include "run/run_folder.hpp"

namespace tokwatt::run {

/// Measures the levels that `asked` names into a run folder. `maker` replaces this host's threads as the source of
/// load. Throws InputError or RunError if that leaves nothing to report.
Recorded measure(const RunPatch& asked, const Destination& destination, const Observer& observer,
                 const load::LoadMaker& maker = {});

}  // namespace tokwatt::run
