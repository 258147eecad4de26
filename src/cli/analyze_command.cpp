#include <memory>

#include "analysis/quick.hpp"
#include "analysis/run.hpp"
#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/source_options.hpp"

namespace tokwatt::cli {
namespace {

struct AnalyzeOptions {
  std::string source;
  SpanOptions span;
  bool quick = false;
  ResultForm form;
  calibrate::PredictionOptions predicting;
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
  add_prediction_flags(command, options->predicting);
  options->reading.add_to(command);
  command.action([options] {
    const std::optional<Span> span = options->span.span();
    if (span && options->quick)
      throw InputError("--quick does not go with --from or --to: it takes each level's first minute.");
    std::unique_ptr<recording::Recording> source = options->reading.open(options->source);
    if (options->quick) source = analysis::first_minutes(std::move(source));
    return print_result(analysis::analyze_recording(*source, span), options->form, options->predicting);
  });
}

}  // namespace tokwatt::cli
