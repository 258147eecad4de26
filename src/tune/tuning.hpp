#pragma once

#include "tune/asked.hpp"

namespace tokwatt::tune {

/// Searches, and confirms the winner, into a run folder. Throws InputError or RunError if that leaves nothing to
/// report. With --serve it forks a guardian, so call it before any thread is started.
run::Recorded tune(const Asked& asked, const run::Observer& observer);

}  // namespace tokwatt::tune
