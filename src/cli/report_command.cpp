#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/overwrite.hpp"
#include "cli/result_files.hpp"
#include "cli/results.hpp"
#include "cli/source_options.hpp"
#include "report/run_report.hpp"

namespace tokwatt::cli {
namespace {

struct ReportOptions {
  std::vector<std::string> sources;
  std::optional<std::string> out;
  std::string study = "registered";
  bool markdown = false;
  bool json = false;
  calibrate::PredictionOptions predicting;
  Overwrite overwrite;
  SourceOptions reading;
};

std::optional<study::Findings> studies_of(const std::vector<const recording::Recording*>& recordings,
                                          const std::string& study) {
  if (study == "registered") return std::nullopt;
  study::Findings studies;
  if (study == "window") studies.window = analysis::study_window(recordings);
  if (study == "thermal") studies.thermal = analysis::study_thermal(recordings);
  return studies;
}

Exit run_report(const ReportOptions& options) {
  if (options.markdown && options.json) {
    throw InputError("--markdown and --json both print. For Markdown in a file, pass --out FILE.md.");
  }
  std::vector<std::unique_ptr<recording::Recording>> opened;
  std::vector<const recording::Recording*> recordings;
  std::vector<Warning> warnings;
  for (const std::string& source : options.sources) {
    recordings.push_back(opened.emplace_back(options.reading.open(source)).get());
    for (const Warning& warning : recordings.back()->warnings()) warnings.push_back(warning);
  }
  const report::Document document =
      report::report_on(options.sources, recordings, studies_of(recordings, options.study), options.predicting);
  if (options.markdown) print_text(report::markdown_of(document), warnings);
  if (options.markdown && !options.out) return Exit::done;
  const std::string file = options.out.value_or("report.html");
  options.overwrite.check(file, report_output);
  write_report(file, document);
  if (!options.markdown) print_written(file, options.json, warnings);
  return Exit::done;
}

}  // namespace

void add_report_command(Command& root) {
  auto options = std::make_shared<ReportOptions>();
  Command command = root.subcommand("report", "Write one offline HTML report on runs, overlaid, or its Markdown form");
  command.option("source", options->sources, "Run folders or plain captures")
      .required()
      .option("--out", options->out, "The file to write (report.html); Markdown if its name ends in .md")
      .flag("--markdown", options->markdown, "Print the Markdown form")
      .choice("--study", options->study, {"registered", "none", "window", "thermal"},
              "Report on the sources as this study")
      .flag("--json", options->json, "Print the file's name as JSON");
  options->overwrite.add_to(command);
  add_prediction_flags(command, options->predicting);
  options->reading.add_to(command);
  command.action([options] { return run_report(*options); });
}

}  // namespace tokwatt::cli
