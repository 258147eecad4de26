#include <memory>

#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/output.hpp"
#include "cli/plan_options.hpp"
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
  bool all = false;
  bool json = false;
};

planner::Goal goal_of(const RecommendOptions& options) {
  const Targets targets = run::targets_from(options.goodput, options.attainment);
  const bool bare_percent = parse_number(options.headroom) >= 1;
  planner::Goal goal{.limits = planner::LatencyLimits{targets.ttft_ms, targets.tpot_ms, targets.e2e_ms}.scaled(1e-3),
                     .attainment = targets.attainment,
                     .headroom = fraction_for("--headroom", options.headroom + (bare_percent ? "%" : ""), {0, 0.9})};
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

/// Whether any deployment meets the targets.
bool run_recommend(const RecommendOptions& options) {
  const planner::Goal goal = goal_of(options);
  const planner::Inputs inputs = plan_inputs(options.request);
  const planner::Recommendation result = planner::recommend(inputs, goal);
  if (options.json) {
    print_json(planner::recommend_json(inputs, goal, result), result.warnings);
  } else {
    print_text(text::recommend_text(inputs, goal, result, options.all), result.warnings);
  }
  return !result.options.empty();
}

}  // namespace

void add_recommend_command(Command& root) {
  const auto options = std::make_shared<RecommendOptions>();
  Command command = root.subcommand(
      "recommend", "Find the deployments that meet latency targets with the fewest GPUs, least energy or least cost");
  command.flag("--all", options->all, "List every option, not only the trade-off (JSON always has them all)")
      .flag("--json", options->json, "Print JSON");
  add_csv_flag(command, options->json, {"options"});
  command.group("Targets")
      .option("--goodput", options->goodput, "Limits for each request, in ms: ttft:500 tpot:50 e2el:10000")
      .option("--attainment", options->attainment, "The share of requests that must meet them")
      .option("--headroom", options->headroom, "The share of a deployment's highest rate to hold back");
  add_plan_flags(command, options->request);
  command.group("Prices").repeated("--price", options->prices,
                                   "GPU=PRICE for one GPU-hour, as in h100-sxm=2.5,l40s=0.9");
  options->workload.add_to(command);
  command.action([options] {
    options->workload.fill(options->request, WorkloadOption::Rate::peak);
    if (!run_recommend(*options))
      throw InputError("no deployment meets the targets. Loosen them, or try narrower --weights or other hardware.");
    return Exit::done;
  });
}

}  // namespace tokwatt::cli
