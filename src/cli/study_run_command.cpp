#include "analysis/run.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/result_files.hpp"
#include "cli/run_options.hpp"
#include "report/protocol_json.hpp"
#include "report/table_json.hpp"
#include "run/defaults_file.hpp"
#include "study/capture.hpp"
#include "text/protocol_text.hpp"

namespace tokwatt::cli {
namespace {

constexpr const char* protocol_help = R"(A protocol's thresholds, each of which defaults to the published value:
  window   durations_s, sub_windows, tolerance, consecutive_windows
  thermal  temperature_smoothing_s, temperature_span_s, temperature_range_c, temperature_hold_s, power_tolerance,
           bias_tolerance, gap_s, grid_s, timeout_factor, min_timeout_s, max_timeout_s
  compare  min_effect and metrics, as for diff
Its other defaults:
  version  1
  grid     arms: warm (thermal: cold, warm), repeats: 1, shuffle: false
  measure  One window: of 540 s after 60 s of warm-up (window), or of 600 s from the start (thermal)
  stress   concurrency: 128, input_len: 2048, output_len: 64
  servers  ready_timeout_s: 900, stop_timeout_s: 60. A command is a list of words, or a string for /bin/sh.
A file may have 1 MiB, 16 levels of nesting, 100,000 values and 10,000 cells. Its hash leaves out comments and layout.
The folder gets study.json and, from a window or thermal study, defaults.json. --demo starts no server.)";

struct StudyRunOptions {
  std::string protocol_file;
  bool dry_run = false;
  std::vector<std::string> deviations;
  RunOptions run;
};

Exit print_dry_run(const study::Protocol& protocol, const RunOptions& options) {
  const std::uint64_t seed = run::overlaid(protocol.measure, options.patch).seed.value_or(0);
  const std::vector<study::Block> blocks = study::blocks_of(protocol, options.patch, seed);
  options.json ? print_json(report::dry_run_json(protocol, blocks)) : print_text(text::dry_run_text(protocol, blocks));
  return Exit::done;
}

void save_defaults(const std::filesystem::path& file, const analysis::Defaults& defaults, bool quiet) {
  std::filesystem::remove(file);  // an earlier conclusion of this run may have derived more than this one
  run::merge_defaults(file, defaults);
  if (!quiet) print_note("To use its defaults: " + command_line({"tokwatt", "measure", "--defaults", file.string()}));
}

/// Prints the conclusion, and leaves it in the folder with any defaults derived.
Exit print_conclusion(const std::filesystem::path& folder, const study::Protocol& protocol, const RunOptions& options) {
  const auto recording = recording::open_recording(folder);
  const analysis::RunResult result = analysis::analyze_recording(*recording);
  if (!save_outputs(folder, result, options.quiet)) return Exit::could_not_run;

  const study::Conclusion conclusion = study::conclude(*recording, result, protocol);
  const std::string registered_sha256 = study::registered_protocol(result.info).value().sha256;
  const Json json = report::conclusion_json(protocol, registered_sha256, conclusion.findings);
  const std::vector<Warning>& warnings = conclusion.disclosure.warnings;
  options.json ? print_json(json, warnings)
               : print_text(text::conclusion_text(protocol, registered_sha256, conclusion.findings), warnings);
  write_file(folder / "study.json", json_text(json_document(json, warnings)) + "\n");
  if (conclusion.defaults) save_defaults(folder / "defaults.json", *conclusion.defaults, options.quiet);
  return conclusion.disclosure.valid ? Exit::done : Exit::not_valid;
}

Exit run_study(const StudyRunOptions& options) {
  const study::Protocol protocol = study::read_protocol(options.protocol_file);
  if (options.dry_run) return print_dry_run(protocol, options.run);
  const run::Recorded recorded = watched(options.run.quiet, [&](const run::Observer& observer) {
    return study::capture(protocol, options.run.patch, options.deviations, options.run.destination, observer);
  });
  try {
    return exit_of(recorded.stop, print_conclusion(recorded.folder, protocol, options.run));
  } catch (const InputError& error) {
    if (recorded.stop == run::Stop::finished) throw;
    print_note(formatted("Too little was measured to conclude: {}", error.what()));
    return exit_of(recorded.stop, Exit::not_valid);
  }
}

}  // namespace

void add_study_run_command(Command& study) {
  auto options = std::make_shared<StudyRunOptions>();
  Command command = study.subcommand("run", "Capture, then analyse, a pre-registered study");
  command.option("protocol", options->protocol_file, "The study's YAML file")
      .required()
      .flag("--dry-run", options->dry_run, "Print the cells and the GPU time, and measure nothing")
      .repeated("--deviation", options->deviations, "A departure from the protocol, to be disclosed; repeatable");
  options->run.add_to(command);
  add_csv_flag_for(command, options->run.json, report::study_rows);
  command.footer(protocol_help);
  command.action([options] { return run_study(*options); });
}

}  // namespace tokwatt::cli
