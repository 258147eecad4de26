#include <filesystem>
#include <future>
#include <memory>
#include <set>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "calibrate/observations.hpp"
#include "calibrate/planner_files.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/overwrite.hpp"
#include "cli/plan_options.hpp"
#include "planner/api/documents.hpp"
#include "text/plan_text.hpp"

namespace tokwatt::cli {
namespace {

using planner::Calibration;

struct CalibrateOptions {
  std::vector<std::string> sources;
  planner::Question request;
  std::optional<std::string> out;
  bool score = false;
  bool all = false;
  bool json = false;
  Overwrite overwrite;
};

void at_once(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> running(count);
  for (std::size_t index = 0; index < count; ++index) running[index] = std::async(std::launch::async, work, index);
  for (std::future<void>& one : running) one.get();
}

Calibration calibrate_on_sources(const CalibrateOptions& options, const planner::ConstantSet& start) {
  calibrate::Observed observed;
  for (const std::string& source : options.sources) calibrate::observe(observed, source, options.request);
  if (observed.rows.empty()) {
    for (const Warning& warning : observed.warnings) print_note("warning: " + warning.message);
    throw InputError("no level can be fitted. `tokwatt measure --probe` runs a few that can.");
  }
  std::set<std::string> deployments;
  for (const planner::Observation& row : observed.rows) deployments.insert(planner::describe(row.deployment));
  for (const std::string& deployment : deployments) print_note("Modelled as " + deployment);
  Calibration calibration = options.score ? planner::run_score(observed.rows, start, observed.simulated)
                                          : planner::run_calibration(observed.rows, start, observed.simulated, at_once);
  calibration.warnings.insert(calibration.warnings.end(), observed.warnings.begin(), observed.warnings.end());
  return calibration;
}

Calibration calibration_of(const CalibrateOptions& options) {
  const planner::ConstantSet start = calibrate::load_constants(options.request);
  if (!options.sources.empty()) return calibrate_on_sources(options, start);
  const catalog::Catalog catalog = calibrate::load_catalog(options.request.catalog, options.request.set);
  const std::string name = options.request.constants.value_or("default");
  if (options.score || !planner::is_shipped_constants(name)) return planner::public_score(catalog, start);
  if (name == "reference") return planner::calculator_calibration(catalog, start, options.request.set, true);
  print_note("Fitting the public measurements, then again without each group and each GPU...");
  return planner::public_calibration(catalog, start, at_once);
}

/// Without --out, a fit to runs goes to constants.json or, so that none is overwritten, to constants-2.json and on.
std::string free_name() {
  std::string name = "constants.json";
  for (int number = 2; std::filesystem::exists(name); ++number) name = formatted("constants-{}.json", number);
  return name;
}

void run_calibrate(const CalibrateOptions& options) {
  if (options.out) options.overwrite.check(*options.out, constants_output);
  const Calibration calibration = calibration_of(options);
  const std::optional<std::string> out =
      options.out || options.sources.empty() || options.score ? options.out : free_name();
  if (out) write_file(*out, planner::constants_text(calibration.constants));
  if (options.json) {
    Json json = planner::calibration_json(calibration);
    json["file"] = out;
    print_json(json, calibration.warnings);
  } else {
    print_text(text::calibration_text(calibration, options.all), calibration.warnings);
  }
  if (out)
    print_note(formatted("Wrote {0}. Use it with `{1}`, or load it in the page.", printable(*out),
                         command_line({"tokwatt", "plan", "--constants", *out})));
}

}  // namespace

void add_calibrate_command(Command& root) {
  const auto options = std::make_shared<CalibrateOptions>();
  Command command = root.subcommand(
      "calibrate", "Fit the planner's constants to your runs, or show how the shipped ones were fitted");
  command
      .option("SOURCE", options->sources,
              "Runs, `vllm bench serve` results or CSV tables (default: the public measurements)")
      .option("--out", options->out, "Write the constants to this file (default with a SOURCE: constants.json)")
      .flag("--score", options->score, "Judge --constants on the measurements, without fitting")
      .flag("--all", options->all, "List every point, however many")
      .flag("--json", options->json, "Print JSON");
  options->overwrite.add_to(command);
  add_csv_flag(command, options->json, {"points"});
  add_plan_flags(command, options->request, {planner::Topic::workload, planner::Topic::prices, planner::Topic::pools});
  command.group("Workload")
      .option("--input-len", options->request.input_len, {1, 1 << 24},
              "Tokens in a prompt, for a source that does not record them");
  command.action([options] {
    run_calibrate(*options);
    return Exit::done;
  });
}

}  // namespace tokwatt::cli
