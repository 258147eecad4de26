#include "cli/measure_command.hpp"

#include "analysis/run.hpp"
#include "cli/result_files.hpp"
#include "cli/results.hpp"
#include "cli/run_options.hpp"
#include "cli/vllm_result.hpp"
#include "cli/workload_option.hpp"
#include "run/measurement.hpp"

namespace tokwatt::cli {
namespace {

struct MeasureOptions {
  RunOptions run;
  WorkloadOption workload;
  VllmResultFiles vllm_files;
  bool verbose = false;
};

Exit run_measure(MeasureOptions& options, const load::LoadMaker& maker) {
  options.workload.fill(options.run.patch);
  const RunOptions& asked = options.run;
  options.vllm_files.check();
  const run::Recorded recorded = watched(asked.quiet, [&](const run::Observer& observer) {
    return run::measure(asked.patch, asked.destination, observer, maker);
  });
  const auto recording = recording::open_recording(recorded.folder);
  const analysis::RunResult result = analysis::analyze_recording(*recording);
  const Exit status = print_result(result, {.json = asked.json, .verbose = options.verbose});
  if (!save_outputs(recorded.folder, result, asked.quiet)) return Exit::could_not_run;
  options.vllm_files.save(*recording, result, asked.quiet);
  return exit_of(recorded.stop, status);
}

}  // namespace

void add_measure_command(Command& root, load::LoadMaker maker) {
  auto options = std::make_shared<MeasureOptions>();
  Command command = root.subcommand("measure", "Drive load at a server and measure joules and milliseconds per token");
  options->run.add_to(command);
  add_verbose_flag(command, options->verbose);
  options->workload.add_to(command);
  options->vllm_files.add_to(command);
  command.action([options, maker = std::move(maker)] { return run_measure(*options, maker); });
}

}  // namespace tokwatt::cli
