#pragma once

#include "run/run_folder.hpp"
#include "tune/methods.hpp"
#include "tune/testbed.hpp"

namespace tokwatt::tune {

/// Takes the search's steps until it has none left. `testbed` is null for the demo.
/// Throws run::Interrupted, and RunError for any failure but that of a variant's server, which is a result.
void run_campaign(const Registration& registered, const Methods& methods, run::RunFolder& folder, Testbed* testbed,
                  const run::Observer& observer);

}  // namespace tokwatt::tune
