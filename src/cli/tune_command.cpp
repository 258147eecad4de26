#include <algorithm>

#include "analysis/run.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/result_files.hpp"
#include "cli/run_options.hpp"
#include "cli/workload_option.hpp"
#include "report/table_json.hpp"
#include "report/tune_json.hpp"
#include "text/tune_text.hpp"
#include "tune/power_limits.hpp"
#include "tune/tuning.hpp"

namespace tokwatt::cli {
namespace {

struct TuneOptions {
  tune::Asked asked;
  bool restore = false;
  RunOptions run;
  WorkloadOption workload;
};

Exit restore_limits(const TuneOptions& options) {
  if (options.asked.serve || options.asked.power_limit || !options.asked.vary.empty())
    throw InputError("--restore only puts limits back. Give it without --serve, --vary and --power-limit.");
  const std::vector<tune::Restored> all = tune::restore_saved_limits();
  Json listed = Json::array();
  std::string text = all.empty() ? "No power limit is waiting to be restored, of those that this user saved.\n" : "";
  for (const tune::Restored& one : all) {
    listed.push_back(
        {{"uuid", one.uuid}, {"power_limit_w", one.limit_w}, {"failure", one.limit_w ? Json() : Json(one.failure)}});
    text += tune::restored_text(one) + "\n";
  }
  options.run.json ? print_json({{"restored", listed}}) : print_text(text);
  return std::ranges::all_of(all, [](const tune::Restored& one) { return one.limit_w.has_value(); })
             ? Exit::done
             : Exit::could_not_run;
}

Exit run_tune(TuneOptions& options) {
  if (options.restore) return restore_limits(options);
  if (!options.run.patch.rates) options.asked.peak_rate = options.workload.peak_rate();
  options.workload.fill(options.run.patch);
  options.asked.patch = options.run.patch;
  options.asked.destination = options.run.destination;
  const run::Recorded recorded = watched(options.run.quiet, [&](run::Observer observer) {
    // In virtual time a trial is over at once, and its one line says enough.
    observer.show = [show = observer.show](const run::Progress& progress) {
      if (!progress.virtual_time) show(progress);
    };
    return tune::tune(options.asked, observer);
  });
  const auto recording = recording::open_recording(recorded.folder);
  const tune::Conclusion conclusion = tune::conclude(*recording).value();
  const Json json = report::tuning_json(conclusion);
  options.run.json ? print_json(json, conclusion.warnings)
                   : print_text(text::tuning_text(conclusion), conclusion.warnings);
  write_file(recorded.folder / "tune.json", json_text(json_document(json, conclusion.warnings)) + "\n");
  if (!save_outputs(recorded.folder, analysis::analyze_recording(*recording), options.run.quiet))
    return Exit::could_not_run;
  return exit_of(recorded.stop, conclusion.verdict == tune::Verdict::not_valid ? Exit::not_valid : Exit::done);
}

}  // namespace

void add_tune_command(Command& root) {
  auto options = std::make_shared<TuneOptions>();
  tune::Asked& asked = options->asked;
  Command command =
      root.subcommand("tune", "Find the server flags and power limit that use the least energy, and prove the saving");
  command.group("The search (the flags under Protocol time its warmed runs: by default a warm-up, then 180 s)")
      .option("--serve", asked.serve, "The command that starts your server at --url; as it is, it is the baseline")
      .option("--stop", asked.stop, "The command that stops it, if it outlives --serve, as a container does")
      .repeated("--vary", asked.vary, "FLAG=A,B to try those values, or FLAG alone to flip a switch; repeatable")
      .option("--power-limit", asked.power_limit,
              "LOW:HIGH in watts: also search the power limit of each --gpu. Needs root")
      .option("--budget", asked.budget, "The time for all of it, as in 45m (2h)")
      .option("--trials", asked.trials, {2, tune::most_trials}, "The most trials before the confirmation (20)")
      .option("--repeats", asked.repeats, {1, tune::most_repeats}, "Pairs of confirming runs, if the budget allows (3)")
      .flag("--restore", options->restore, "Put back the power limits of a tune that died with its host");
  options->run.add_to(command);
  add_csv_flag_for(command, options->run.json, [](Json tuning) {
    for (Json& trial : tuning["trials"]) trial.erase("level");
    return report::flat_rows(tuning, {"trials"});
  });
  options->workload.add_to(command);
  command.action([options] { return run_tune(*options); });
}

}  // namespace tokwatt::cli
