#include <memory>

#include "analysis/quick.hpp"
#include "analysis/run.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/results.hpp"
#include "cli/source_options.hpp"
#include "cli/terms_options.hpp"
#include "report/table_json.hpp"
#include "tune/registration.hpp"

namespace tokwatt::cli {
namespace {

struct AnalyzeOptions {
  std::string source;
  SpanOptions span;
  bool quick = false;
  ResultForm form;
  calibrate::PredictionOptions predicting;
  TermsOptions terms;
  GateOptions gate;
  SourceOptions reading;
};

}  // namespace

void add_analyze_command(Command& root) {
  const auto options = std::make_shared<AnalyzeOptions>();
  Command command = root.subcommand("analyze", "J/token, latency and the verdict of a run or a capture");
  command.option("source", options->source, "A run folder or a capture").required();
  options->span.add_to(command);
  command.flag("--quick", options->quick, "What measure --quick would have said, from each level's first minute");
  command.flag("--json", options->form.json, "Print the result as JSON");
  add_verbose_flag(command, options->form.verbose);
  add_csv_flag_for(command, options->form.json, report::level_rows);
  add_prediction_flags(command, options->predicting);
  options->terms.add_targets_to(command);
  options->terms.add_prices_to(command);
  options->gate.add_to(command);
  options->gate.overwrite.add_to(command);
  options->reading.add_to(command);
  command.action([options] {
    options->gate.prepare(GateOptions::Subject::one_run);
    const std::optional<Span> span = options->span.span();
    if (span && options->quick)
      throw InputError("--quick does not go with --from or --to: it takes each level's first minute.");
    std::unique_ptr<recording::Recording> source = options->terms.applied_to(options->reading.open(options->source));
    if (options->quick) source = analysis::first_minutes(std::move(source));
    analysis::RunResult result = analysis::analyze_recording(*source, span);
    if (tune::registration_of(result.info)) {
      result.warnings.push_back({"trials_of_a_search",
                                 "These levels are the trials of `tokwatt tune`, which may overload the server on "
                                 "purpose. Its saving and verdict are in the run's report.html and tune.json."});
    }
    const Exit status = print_result(result, options->form, options->predicting, options->gate);
    options->gate.save_junit(result);
    return status;
  });
}

}  // namespace tokwatt::cli
