#include "analysis/run.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/results.hpp"
#include "cli/source_options.hpp"
#include "cli/terms_options.hpp"
#include "report/annotations.hpp"

namespace tokwatt::cli {
namespace {

struct ExportOptions {
  std::string source;
  std::string out;
  bool json = false;
  SpanOptions span;
  TermsOptions terms;
  SourceOptions reading;
};

Exit run_export(const ExportOptions& options) {
  auto opened = recording::open_stored_recording(options.source, options.reading.import_options());
  const recording::StoredRecording& source = *opened;
  const auto on_terms = options.terms.applied_to(std::move(opened));
  const analysis::RunResult result = analysis::analyze_recording(*on_terms, options.span.span());
  const recording::Exported exported =
      recording::export_annotated(source, report::annotations_of(source.levels(), result), options.out);
  std::string text = formatted("Wrote a {} capture to {}\n", exported.simulated ? "simulated" : "plain", options.out);
  Json files = Json::array();
  for (const recording::ExportedFile& file : exported.files) {
    text += file.rows ? formatted("  {:<20}{:>10} rows\n", file.name, *file.rows) : formatted("  {}\n", file.name);
    files.push_back({{"name", file.name}, {"rows", file.rows}});
  }
  if (options.json) {
    print_json({{"folder", options.out}, {"simulated", exported.simulated}, {"files", files}}, exported.warnings);
  } else {
    print_text(text, exported.warnings);
  }
  return Exit::done;
}

}  // namespace

void add_export_command(Command& root) {
  const auto options = std::make_shared<ExportOptions>();
  Command command = root.subcommand("export", "Write a run as plain CSV files");
  command.option("source", options->source, "A run folder or a capture").required();
  command.option("--out", options->out, "A new folder for the files").required();
  command.flag("--json", options->json, "Print the list of files as JSON");
  options->span.add_to(
      command.group("One window in place of the run's own, as in analyze; every row is still written"));
  options->terms.add_targets_to(command);
  options->terms.add_prices_to(command);
  options->reading.add_to(command);
  command.action([options] { return run_export(*options); });
}

}  // namespace tokwatt::cli
