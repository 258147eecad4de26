#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/plan_options.hpp"
#include "cli/workload_option.hpp"
#include "planner/api/documents.hpp"
#include "report/table_json.hpp"
#include "text/plan_text.hpp"

namespace tokwatt::cli {
namespace {

struct PlanOptions {
  planner::Question request;
  LoadLists loads;
  WorkloadOption workload;
  bool verbose = false;
  bool curves = false;
  bool all = false;
  bool json = false;
};

void print_plan(const PlanOptions& options, const planner::Inputs& inputs) {
  const planner::Plan plan = planner::plan(inputs);
  const auto curves = options.curves ? std::optional(planner::curves(inputs, plan)) : std::nullopt;
  if (!options.json) {
    return print_text(
        text::plan_text(plan, inputs.constants, options.verbose) + (curves ? text::curves_text(*curves) : ""),
        plan.warnings);
  }
  Json json = planner::plan_json(inputs, plan);
  if (curves) json["curves"] = planner::curves_json(*curves);
  print_json(json, plan.warnings);
}

/// Each level is the document that its load alone gives, with the load's name as `measure` has it.
void print_plans(const PlanOptions& options, planner::Inputs inputs, const std::vector<planner::Question>& questions) {
  if (options.curves) throw InputError("--curves goes over every load by itself. Give it one --rate or --concurrency.");
  std::vector<planner::Plan> plans;
  std::vector<Warning> warnings;
  Json levels = Json::array();
  for (const planner::Question& question : questions) {
    inputs.request = question;
    const planner::Plan& plan = plans.emplace_back(planner::plan(inputs));
    for (const Warning& warning : plan.warnings) {
      const auto same = [&](const Warning& said) { return said.message == warning.message; };
      if (std::ranges::none_of(warnings, same)) warnings.push_back(warning);
    }
    if (!options.json) continue;
    Json level{{"rate", question.rate}, {"concurrency", question.concurrency}};
    level.update(json_document(planner::plan_json(inputs, plan), plan.warnings));
    level.erase("schema");
    levels.push_back(std::move(level));
  }
  if (options.json) return print_json({{"levels", levels}}, warnings);
  print_text(text::plans_text(plans, inputs.constants, options.verbose), warnings);
}

Json serving_rows(const Json& document) {
  if (document.contains("curves")) throw InputError("--csv prints one table, and --curves has several. Use --json.");
  if (!document.contains("levels")) return report::flat_rows(document, {"serving"});
  Json rows = Json::array();
  for (const Json& level : document["levels"]) {
    rows.push_back({{"rate", level["rate"]}, {"concurrency", level["concurrency"]}});
    rows.back().update(report::flat_rows(level, {"serving"}).front());
  }
  return rows;
}

void run_plan(const PlanOptions& options) {
  std::vector<planner::Question> questions = options.loads.questions(options.request);
  for (planner::Question& question : questions) options.workload.fill(question, WorkloadOption::Rate::mean);
  const planner::Inputs inputs = plan_inputs(questions.front());
  if (questions.size() == 1) return print_plan(options, inputs);
  print_plans(options, inputs, questions);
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
      .flag("--verbose", options->verbose, "Also show where a step's time goes, and every command of large pools")
      .flag("--json", options->json, "Print JSON");
  add_csv_flag_for(command, options->json, serving_rows);
  add_plan_flags(command, options->request, {}, &options->loads);
  options->workload.add_to(command);
  command.action([options] {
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
  add_plan_flags(command, options->request, {planner::Topic::pools});
  options->workload.add_to(command);
  command.action([options] {
    options->workload.fill(options->request, WorkloadOption::Rate::mean);
    run_compare(*options);
    return Exit::done;
  });
}

}  // namespace tokwatt::cli
