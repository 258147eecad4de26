#include "cli/measure_command.hpp"

#include <algorithm>

#include "analysis/run.hpp"
#include "cli/csv_flag.hpp"
#include "cli/result_files.hpp"
#include "cli/results.hpp"
#include "cli/run_options.hpp"
#include "cli/vllm_result.hpp"
#include "cli/workload_option.hpp"
#include "report/table_json.hpp"
#include "run/measurement.hpp"

namespace tokwatt::cli {
namespace {

struct MeasureOptions {
  RunOptions run;
  WorkloadOption workload;
  VllmResultFiles vllm_files;
  bool verbose = false;
  GateOptions gate;
};

Exit run_measure(MeasureOptions& options, const load::LoadMaker& maker) {
  options.workload.fill(options.run.patch);
  const RunOptions& asked = options.run;
  options.vllm_files.check();
  options.gate.overwrite = options.vllm_files.overwrite();
  options.gate.prepare(GateOptions::Subject::one_run);
  if (!asked.patch.goodput && !asked.destination.resume &&
      std::ranges::any_of(options.gate.requirements, &analysis::Requirement::is_targets))
    throw InputError("--require targets needs targets. Add them, as in --goodput ttft:500 tpot:50.");
  const run::Recorded recorded = watched(asked.quiet, [&](const run::Observer& observer) {
    return run::measure(asked.patch, asked.destination, observer, maker);
  });
  const auto recording = recording::open_recording(recorded.folder);
  const analysis::RunResult result = analysis::analyze_recording(*recording);
  const Exit status = print_result(result, {.json = asked.json, .verbose = options.verbose}, {}, options.gate);
  if (!save_outputs(recorded.folder, result, asked.quiet)) return Exit::could_not_run;
  options.vllm_files.save(*recording, result, asked.quiet);
  options.gate.save_junit(result);
  return exit_of(recorded.stop, status);
}

}  // namespace

void add_measure_command(Command& root, load::LoadMaker maker) {
  auto options = std::make_shared<MeasureOptions>();
  Command command = root.subcommand("measure", "Drive load at a server and measure joules and milliseconds per token");
  options->run.add_to(command);
  add_verbose_flag(command, options->verbose);
  add_csv_flag_for(command, options->run.json, report::level_rows);
  options->workload.add_to(command);
  options->vllm_files.add_to(command);
  options->gate.add_to(command);
  command.action([options, maker = std::move(maker)] { return run_measure(*options, maker); });
}

}  // namespace tokwatt::cli
