#include <algorithm>
#include <memory>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/overwrite.hpp"
#include "cli/result_files.hpp"
#include "cli/results.hpp"
#include "cli/source_options.hpp"
#include "report/run_report.hpp"
#include "report/study_json.hpp"
#include "run/defaults_file.hpp"
#include "text/study_text.hpp"

namespace tokwatt::cli {
namespace {

constexpr Range any_duration{0.1, 1e6};
constexpr Range any_tolerance{1e-4, 1};

constexpr const char* window_study_help =
    R"(A window of each length is cut into four parts, and slid along the level a part at a time. A part's J/token is its
energy over the tokens of the requests that completed in it.
  CoV         The parts' population deviation over their mean
  Floor       The shortest length whose mean CoV is within the tolerance, and stays so for every longer one.
              The default window is the largest floor of any rate.
  Borderline  Some placement fails, or a mean is within a tenth of the tolerance
  Ramp        The time until 10 s of power is within the tolerance of what the same load draws in the next minute)";

constexpr const char* thermal_study_help =
    R"(Each level is a cell, observed for its first 600 s. A run's first level is cold, and the rest are warm.
  Power settle        The earliest start from which the power of every 60 s is level
  Temperature settle  When its range has first stayed within 2 C for 30 s
  Throttle clear      The last thermal slowdown, or 0
  Equilibration       The latest of those three
  Gap                 How long after the power the temperature settled
  Bias                J/token between the two settle times, relative to the time after them
  Floor               An arm's slowest equilibration, rounded up to the grid
  Timeout             Three times the slowest of all, rounded up, and from 300 to 900 s
The warm-up must watch temperature if some bias passes the tolerance, and each that does has a gap of over 30 s.)";

struct StudyOptions {
  std::vector<std::string> sources;
  std::optional<std::string> grid;
  std::optional<std::string> tolerance;
  std::optional<std::string> defaults_out;
  std::optional<std::string> report;
  bool json = false;
  Overwrite overwrite;
  SourceOptions reading;
  SpanOptions span;
  analysis::WindowRules window;
  analysis::ThermalRules thermal;
};

struct Sources {
  explicit Sources(const StudyOptions& options) {
    for (const std::string& source : options.sources)
      recordings.push_back(owned.emplace_back(options.reading.open(source)).get());
  }
  std::vector<std::unique_ptr<recording::Recording>> owned;
  std::vector<const recording::Recording*> recordings;
};

std::vector<double> grid_from(const std::string& text) {
  std::vector<double> grid_s;
  for (const std::string& word : comma_separated(text)) grid_s.push_back(number_for("--grid", word, any_duration));
  std::ranges::sort(grid_s);
  grid_s.erase(std::unique(grid_s.begin(), grid_s.end()), grid_s.end());
  return grid_s;
}

Exit finish(const StudyOptions& options, const analysis::Disclosure& disclosure, const analysis::Defaults& defaults,
            const Json& json, const std::string& text) {
  if (options.defaults_out) run::merge_defaults(*options.defaults_out, defaults);
  if (options.json) {
    print_json(json, disclosure.warnings);
  } else {
    print_text(text, disclosure.warnings);
  }
  if (options.defaults_out) {
    print_note(disclosure.valid ? formatted("Use these defaults with: {}",
                                            command_line({"tokwatt", "measure", "--defaults", *options.defaults_out}))
                                : formatted("warning: {} rests on levels that are not valid.", *options.defaults_out));
  }
  return disclosure.valid ? Exit::done : Exit::not_valid;
}

Exit run_window_study(const StudyOptions& options) {
  analysis::WindowRules rules = options.window;
  if (options.grid) rules.durations_s = grid_from(*options.grid);
  if (options.tolerance) rules.tolerance = fraction_for("--tolerance", *options.tolerance, any_tolerance);
  const std::optional<Span> span = options.span.span();
  if (options.report) options.overwrite.check(*options.report, report_output);
  const Sources sources(options);
  const analysis::WindowStudy study = study_window(sources.recordings, rules, span);
  if (options.report)
    write_report(*options.report, report::report_on(options.sources, sources.recordings, {{.window = study}}));
  return finish(options, study.disclosure, study.defaults(), report::window_study_json(study),
                text::window_study_text(study));
}

Exit run_thermal_study(const StudyOptions& options) {
  analysis::ThermalRules rules = options.thermal;
  if (options.grid) rules.grid_s = grid_from(*options.grid);
  if (options.tolerance) rules.bias_tolerance = fraction_for("--tolerance", *options.tolerance, any_tolerance);
  if (options.report) options.overwrite.check(*options.report, report_output);
  const Sources sources(options);
  const analysis::ThermalStudy study = study_thermal(sources.recordings, rules);
  if (options.report)
    write_report(*options.report, report::report_on(options.sources, sources.recordings, {{.thermal = study}}));
  return finish(options, study.disclosure, study.defaults(), report::thermal_study_json(study),
                text::thermal_study_text(study));
}

void add_shared_options(Command& command, StudyOptions& options) {
  command.option("sources", options.sources, "Run folders or captures").required();
  command.option("--defaults-out", options.defaults_out, "Write or update a file for measure --defaults");
  command.option("--report", options.report, "Also write the study's report: FILE.html, or FILE.md");
  options.overwrite.add_to(command);
  command.flag("--json", options.json, "Print the study as JSON");
  options.reading.add_to(command);
}

void add_window_study(Command& study) {
  const auto options = std::make_shared<StudyOptions>();
  Command command = study.subcommand("window", "The shortest window whose J/token is stable");
  command.footer(window_study_help);
  options->span.add_to(command);
  command.option("--grid", options->grid, "The durations to try, in seconds (15,30,60,120,240,480)");
  command.option("--tolerance", options->tolerance, "The largest stable CoV (0.05)");
  command.option("--warmup", options->window.warmup_s, {0, 1e6},
                 "Seconds to discard from a level that recorded no warm-up");
  add_shared_options(command, *options);
  add_csv_flag(command, options->json, {"rates", "durations"});
  command.action([options] { return run_window_study(*options); });
}

void add_thermal_study(Command& study) {
  const auto options = std::make_shared<StudyOptions>();
  Command command = study.subcommand("thermal", "How long the GPU takes to warm up, and what measuring sooner costs");
  command.footer(thermal_study_help);
  command.option("--observation", options->thermal.observation_s, {1, 86400}, "Seconds of each level to look at");
  command.option("--smoothing", options->thermal.gate.temperature_smoothing_s, {1, 600},
                 "Seconds in the trailing mean of temperature");
  command.option("--grid", options->grid, "The seconds that times are rounded up to (15,30,60,120,240,300,600,900)");
  command.option("--tolerance", options->tolerance, "The largest bias that does not matter (5%)");
  add_shared_options(command, *options);
  add_csv_flag(command, options->json, {"cells"});
  command.action([options] { return run_thermal_study(*options); });
}

}  // namespace

void add_study_command(Command& root) {
  Command study =
      root.subcommand("study", "Find the window and warm-up that your hardware needs, or run a study from a file");
  add_window_study(study);
  add_thermal_study(study);
  add_study_run_command(study);
  study.action(
      []() -> Exit { throw InputError("name a study: window, thermal or run. Add --help to see their flags."); });
}

}  // namespace tokwatt::cli
