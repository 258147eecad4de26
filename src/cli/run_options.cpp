#include "cli/run_options.hpp"

#include "cli/interrupts.hpp"
#include "cli/progress_display.hpp"

namespace tokwatt::cli {

void RunOptions::add_to(Command& command) {
  for (const run::Field& field : run::fields()) command.field(field, patch);
  command.option("--out", destination.folder, "The run folder (a new dated one under runs/)")
      .flag("--resume", destination.resume, "Go on with the run in --out, at its first unfinished level")
      .flag("--json", json, "Print the result as JSON")
      .flag("--quiet", quiet, "Show no progress");
}

run::Recorded watched(bool quiet, const std::function<run::Recorded(const run::Observer&)>& work) {
  ProgressDisplay display(quiet);
  return work({.show = [&](const run::Progress& progress) { display.show(progress); },
               .alert = [&](const std::string& message) { display.alert(message); },
               .interrupts = Interrupts::count,
               .note =
                   [&](const std::string& message) {
                     if (!quiet) display.alert(message);
                   },
               .hold_interrupts = [] { return std::make_shared<Interrupts>(); }});
}

Exit exit_of(run::Stop stop, Exit of_result) {
  if (stop == run::Stop::finished) return of_result;
  return stop == run::Stop::interrupted ? Exit::not_valid : Exit::could_not_run;
}

}  // namespace tokwatt::cli
