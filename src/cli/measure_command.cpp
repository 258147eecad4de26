#include "cli/measure_command.hpp"

#include "analysis/run.hpp"
#include "base/format.hpp"
#include "cli/measure_plan.hpp"
#include "cli/output.hpp"
#include "cli/results.hpp"
#include "cli/run_description.hpp"
#include "cli/run_folder.hpp"
#include "cli/run_outputs.hpp"
#include "cli/targets.hpp"
#include "cli/vllm_result.hpp"

namespace tokwatt::cli {
namespace {

MeasureOptions options_to_resume(const RunInfo& recorded, const Flags& typed) {
  if (recorded.protocol_json != "{}") throw InputError("this run is a study. Resume it with `tokwatt study run`.");
  MeasureOptions options = parse_measure_flags(flags_to_resume(recorded, typed));
  const std::vector<std::string> changes = changed_settings(recorded, options);
  if (!changes.empty()) {
    throw InputError(formatted("--resume goes on with the run's own settings, but {}. Leave those flags out.",
                               joined(changes, "; ")));
  }
  // The probe then refuses a server that has changed its model since.
  if (!options.load.model && !options.load.served_model_name) options.load.model = recorded.model;
  return options;
}

Exit measure(const MeasureOptions& typed, const load::LoadMaker& maker, const VllmResultFiles& vllm_files) {
  RunFolder folder(typed);
  const MeasureOptions options = folder.resumed() ? options_to_resume(*folder.resumed(), typed.flags) : typed;
  check_description(options);
  const std::vector<run::LevelSpec> plans = planned_levels(options);
  folder.register_as(options.flags);
  if (!plans.empty()) folder.expect_levels(plans.size());

  const auto take_levels = [&](run::Sweep& sweep, run::LevelRunner& protocol) {
    const std::string time = options.demo ? "" : time_needed_text(plans, options.idle_s);
    if (!options.quiet) {
      print_note(formatted("Recording to {}{}", folder.path().string(), time.empty() ? "" : ", for " + time));
    }
    for (const run::LevelSpec& plan : plans) sweep.take(protocol, plan);
    if (!plans.empty()) return;
    const Targets targets = targets_from(options.goodput, options.attainment);
    if (!run::sweep_to_highest_rate(sweep, protocol, level_template(options), targets, options.search)) {
      folder.note_deviation("no_rate_found", "--rate auto found no rate that the server sustains within the targets.");
    }
  };
  const Exit recording_status = folder.record([&] {
    if (plans.empty() || !folder.finished(plans)) folder.measure(options, maker, take_levels);
  });

  const analysis::RunResult result = analysis::analyze_recording(*recording::open_recording(folder.path()));
  const Exit result_status = print_result(result, options.json);
  if (!save_outputs(folder.path(), result, options.quiet)) return Exit::could_not_run;
  vllm_files.save(*recording::open_recording(folder.path()), result, options.quiet);
  return recording_status == Exit::done ? result_status : recording_status;
}

}  // namespace

void add_measure_command(Command& root, load::LoadMaker maker) {
  auto options = std::make_shared<MeasureOptions>();
  Command command = root.subcommand("measure", "Drive load at a server and measure joules and milliseconds per token");
  options->add_to(command);
  auto vllm_files = std::make_shared<VllmResultFiles>();
  vllm_files->add_to(command);
  command.action([options, vllm_files, command, maker = std::move(maker)] {
    options->flags = command.typed();
    vllm_files->take_flags(options->flags);
    return measure(*options, maker, *vllm_files);
  });
}

}  // namespace tokwatt::cli
