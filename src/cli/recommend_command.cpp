#include <memory>

#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/plan_options.hpp"
#include "cli/progress_display.hpp"
#include "cli/workload_option.hpp"
#include "planner/api/recommend_json.hpp"
#include "run/targets.hpp"
#include "text/recommend_text.hpp"

namespace tokwatt::cli {
namespace {

struct RecommendOptions {
  planner::Question request;
  std::vector<std::string> goodput;
  std::string attainment = formatted("{:g}%", 100 * planner::Goal().attainment);
  std::string headroom = formatted("{:g}%", 100 * planner::Goal().headroom);
  std::vector<std::string> prices;
  WorkloadOption workload;
  std::optional<std::string> power_budget;
  std::optional<std::string> host_power;
  planner::Goal goal;  ///< what the flags set directly
  bool verbose = false;
  bool quiet = false;
  bool json = false;
};

planner::Goal goal_of(const RecommendOptions& options) {
  const Targets targets = run::targets_from(options.goodput, options.attainment);
  const bool bare_percent = parse_number(options.headroom) >= 1;
  planner::Goal goal = options.goal;
  goal.limits = planner::LatencyLimits{targets.ttft_ms, targets.tpot_ms, targets.e2e_ms}.scaled(1e-3);
  goal.attainment = targets.attainment;
  goal.headroom = fraction_for("--headroom", options.headroom + (bare_percent ? "%" : ""), {0, 0.9});
  if (options.power_budget) goal.power_budget_w = watts_for("--power-budget", *options.power_budget);
  if (options.host_power) goal.host_power_w = watts_for("--host-power", *options.host_power);
  if (options.prices.empty()) return goal;
  for (const std::string& price : comma_separated(joined(options.prices, ","))) {
    const std::size_t sign = price.find_first_of("=:");
    if (sign == std::string::npos) {
      throw InputError(formatted(
          "--price takes GPU=PRICE, such as h100-sxm=2.5, not '{}'. --price-per-gpu-hour is one price for all.",
          printable(price)));
    }
    const std::string gpu = price.substr(0, sign);
    if (!goal.price_per_gpu_hour.emplace(gpu, number_for("--price " + printable(gpu), price.substr(sign + 1), {0, 1e9}))
             .second) {
      throw InputError(formatted("--price names {} twice.", printable(gpu)));
    }
  }
  return goal;
}

planner::Recommendation search_with_progress(const planner::Inputs& inputs, const planner::Goal& goal, bool quiet) {
  ProgressDisplay display(quiet);
  const bool long_search = goal.levers.any_varies() || goal.exhaustive;
  std::string_view stage;
  std::size_t percent = 0;
  return planner::recommend(inputs, goal, [&](const planner::SearchProgress& progress) {
    const std::size_t now = 100 * progress.done / progress.total;
    if (progress.stage == stage && now == percent) return;
    const std::string line = formatted("{}: {} to go", progress.stage, progress.total - progress.done);
    display.show_step(line, long_search && progress.stage != stage);
    stage = progress.stage;
    percent = now;
  });
}

std::string why_nothing(const planner::Recommendation& result) {
  const auto& blocked = result.blocked;
  if (!blocked.empty() && blocked.front().status == planner::Status::over_budget)
    return formatted("nothing meets the targets inside the power budget. The nearest is {}: {}.",
                     printable(blocked.front().gpu), blocked.front().reason);
  if (!blocked.empty() && blocked.front().status == planner::Status::missing)
    return formatted("no deployment could be judged. For {}, {}", printable(blocked.front().gpu),
                     blocked.front().reason);
  return "no deployment meets the targets. Loosen them, or try narrower --weights or other hardware.";
}

void add_lever_flags(Command& command, const std::shared_ptr<RecommendOptions>& options) {
  command.group("What to search: one value, a list with commas, or any");
  for (const planner::Lever lever : planner::all_levers) {
    const planner::Flag& flag = planner::flag_of(lever);
    command.parsed(
        flag.alias.empty() ? flag.name() : formatted("{},{}", flag.name(), flag.alias),
        [options, lever](const std::string& text) { options->goal.levers.set(lever, text, options->request); },
        std::string(flag.help));
  }
}

void run_recommend(const RecommendOptions& options) {
  const planner::Goal goal = goal_of(options);
  const planner::Inputs inputs = plan_inputs(options.request);
  const planner::Recommendation result = search_with_progress(inputs, goal, options.quiet);
  if (options.json) {
    print_json(planner::recommend_json(inputs, goal, result), result.warnings);
  } else {
    std::vector<Warning> warnings = result.warnings;
    // The text itself says these.
    std::erase_if(warnings, [](const Warning& warning) {
      return warning.code == "layouts_skipped" || warning.code == "no_evidence";
    });
    print_text(text::recommend_text(inputs, goal, result, options.verbose), warnings);
  }
  if (result.options.empty()) throw InputError(why_nothing(result));
}

}  // namespace

void add_recommend_command(Command& root) {
  const auto options = std::make_shared<RecommendOptions>();
  Command command = root.subcommand(
      "recommend", "Find the deployments that meet latency targets with the fewest GPUs, least energy or least cost");
  command
      .flag("--all", options->goal.list_all, "List every layout; or, where a lever varies, every option that was sized")
      .flag("--exhaustive", options->goal.exhaustive, "Simulate every candidate in full, however slow that is")
      .flag("--verbose", options->verbose, "Say why each GPU has no option, and print every launch command")
      .flag("--quiet", options->quiet, "Show no progress")
      .flag("--json", options->json, "Print JSON");
  add_csv_flag(command, options->json, {"options"});
  command.group("Targets")
      .option("--goodput", options->goodput, "Limits for each request, in ms: ttft:500 tpot:50 e2el:10000")
      .option("--attainment", options->attainment, "The share of requests that must meet them")
      .option("--headroom", options->headroom, "The share of a deployment's highest rate to hold back");
  command.group("Power")
      .option("--power-budget", options->power_budget, "The most that the facility may draw at --rate, such as 100kW")
      .option("--pue", options->goal.pue, {1, 3}, "The facility's power over that of its servers")
      .option("--host-power", options->host_power,
              "Watts of the rest of a node, for each GPU (default: from the node's rating)");
  add_lever_flags(command, options);
  std::vector<std::string_view> lever_keys;
  for (const planner::Lever lever : planner::all_levers) lever_keys.push_back(planner::flag_of(lever).key);
  add_plan_flags(command, options->request, {planner::Topic::pools}, nullptr, lever_keys);
  command.group("Prices").repeated("--price", options->prices,
                                   "GPU=PRICE for one GPU-hour, as in h100-sxm=2.5,l40s=0.9");
  options->workload.add_to(command);
  command.action([options] {
    options->workload.fill(options->request, WorkloadOption::Rate::peak);
    run_recommend(*options);
    return Exit::done;
  });
}

}  // namespace tokwatt::cli
