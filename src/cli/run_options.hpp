#pragma once

#include "cli/command.hpp"
#include "run/run_folder.hpp"

namespace tokwatt::cli {

/// The flags of `measure`, which `study run` takes too.
struct RunOptions {
  run::RunPatch patch;
  run::Destination destination;
  bool json = false;
  bool quiet = false;

  void add_to(Command& command);
};

/// Runs `work` with progress on standard error, and with Ctrl-C as the request to stop.
run::Recorded watched(bool quiet, const std::function<run::Recorded(const run::Observer&)>& work);

/// The result's own status, unless the recording was cut short.
Exit exit_of(run::Stop stop, Exit of_result);

}  // namespace tokwatt::cli
