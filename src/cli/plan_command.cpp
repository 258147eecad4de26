#include <memory>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/plan_options.hpp"
#include "cli/workload_option.hpp"
#include "planner/api/documents.hpp"
#include "text/plan_text.hpp"

namespace tokwatt::cli {
namespace {

struct PlanOptions {
  planner::Question request;
  WorkloadOption workload;
  bool curves = false;
  bool all = false;
  bool json = false;
};

void run_plan(const PlanOptions& options) {
  const planner::Inputs inputs = plan_inputs(options.request);
  const planner::Plan plan = planner::plan(inputs);
  const auto curves = options.curves ? std::optional(planner::curves(inputs, plan)) : std::nullopt;
  if (!options.json)
    return print_text(text::plan_text(plan, inputs.constants) + (curves ? text::curves_text(*curves) : ""),
                      plan.warnings);
  Json json = planner::plan_json(inputs, plan);
  if (curves) json["curves"] = planner::curves_json(*curves);
  print_json(json, plan.warnings);
}

void run_compare(const PlanOptions& options) {
  const planner::Inputs inputs = plan_inputs(options.request);
  const planner::Comparison comparison = planner::compare(inputs);
  if (options.json) return print_json(planner::compare_json(inputs, comparison), comparison.warnings);
  print_text(text::compare_text(comparison, inputs, options.all), comparison.warnings);
}

}  // namespace

void add_plan_command(Command& root) {
  const auto options = std::make_shared<PlanOptions>();
  Command command = root.subcommand("plan", "Predict the memory, speed and energy of a model on some hardware");
  command.flag("--curves", options->curves, "Also give speed against context and concurrency, and energy against load")
      .flag("--json", options->json, "Print JSON");
  add_csv_flag(command, options->json, {"serving"});
  add_plan_flags(command, options->request);
  options->workload.add_to(command);
  command.action([options] {
    options->workload.fill(options->request, WorkloadOption::Rate::mean);
    run_plan(*options);
    return Exit::done;
  });
}

void add_compare_command(Command& root) {
  const auto options = std::make_shared<PlanOptions>();
  Command command =
      root.subcommand("compare", "Rank every layout of every preset, or of your own hardware, for a model");
  command.flag("--all", options->all, "List every layout, not only each preset's best (JSON always has them all)")
      .flag("--json", options->json, "Print JSON");
  add_csv_flag(command, options->json, {"rows"});
  add_plan_flags(command, options->request);
  options->workload.add_to(command);
  command.action([options] {
    options->workload.fill(options->request, WorkloadOption::Rate::mean);
    run_compare(*options);
    return Exit::done;
  });
}

}  // namespace tokwatt::cli
