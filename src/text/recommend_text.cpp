#include "text/recommend_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text_table.hpp"
#include "text/launch_text.hpp"

namespace tokwatt::text {
namespace {

using namespace planner;

constexpr std::array<std::string_view, pick_names.size()> pick_labels{"fewest GPUs", "least energy", "least cost"};

std::string milliseconds(std::optional<double> seconds) { return seconds ? figure_text(*seconds * 1e3) : "-"; }

std::string heading_text(const Inputs& inputs, const Goal& goal, const MeanLoad& workload) {
  std::vector<std::string> limits;
  const auto add = [&](const char* label, std::optional<double> limit_s) {
    if (limit_s) limits.push_back(formatted("{} within {:g} ms", label, *limit_s * 1e3));
  };
  add("TTFT", goal.limits.ttft_s);
  add("TPOT", goal.limits.tpot_s);
  add("the whole answer", goal.limits.e2e_s);
  return formatted(
      "{} in {}; {}; {} constants{}\n{} for {:g} % of requests, with {:g} % "
      "headroom\n",
      printable(inputs.model.name), catalog::name_of(inputs.model.format), load_name(workload),
      printable(inputs.constants.name), inputs.constants.simulated ? " (SIMULATED)" : "", joined(limits, " and "),
      100 * goal.attainment, 100 * goal.headroom);
}

std::string picked_for(const Recommendation& result, std::size_t place) {
  std::vector<std::string> labels;
  for (std::size_t kind = 0; kind < pick_labels.size(); ++kind) {
    if (result.picks.at(kind) == place) labels.emplace_back(pick_labels.at(kind));
  }
  return joined(labels, ", ");
}

std::string table_text(const Goal& goal, const Recommendation& result, bool every_option) {
  const std::vector<Option>& options = result.options;
  const bool priced = result.picks.back().has_value();
  const bool one_gpu = std::ranges::count(options, true, &Option::best) == 1;
  const std::string tail = formatted("p{:g}", 100 * goal.attainment);
  std::vector<TextRow> rows{{"GPUs", "GPU", "replicas", result.workload.turns > 1 ? "max conv/s" : "max req/s",
                             "held by", "TTFT " + tail, "TPOT " + tail, "GPU W", "J/token", priced ? "cost/h" : ""}};
  bool departs = false;
  for (std::size_t place = 0; place < options.size(); ++place) {
    const Option& option = options[place];
    constexpr std::size_t enough_of_one_gpu = 6;
    if (!every_option && !option.frontier && !option.best && !(one_gpu && place < enough_of_one_gpu)) continue;
    departs = departs || !option.departures.empty();
    const std::string picked = picked_for(result, place);
    rows.push_back({formatted("{}", option.gpus), printable(option.gpu) + (option.departures.empty() ? "" : " *"),
                    formatted("{} x {}", option.replicas, describe(option.layout)), figure_text(option.max_rate),
                    std::string(option.limited_by), milliseconds(option.tail.ttft_s), milliseconds(option.tail.tpot_s),
                    figure_text(option.power_w), figure_text(result.j_per_token(option.power_w)),
                    priced ? figure_text(option.cost_per_hour) : "",
                    picked.empty() && option.frontier ? "trade-off" : picked});
  }
  std::string text = text_table(rows, "rllrlrrrrr");
  if (departs) text += "  * outside what the constants were fitted on\n";
  if (rows.size() <= options.size()) text += formatted("  --all lists all {} options.\n", options.size());
  if (!priced) text += "  For the least cost, give prices: --price h100-sxm=2.5,l40s=0.9 --price-per-kwh 0.15\n";
  return text;
}

std::string pick_text(const Recommendation& result, std::size_t place) {
  const Option& option = result.options[place];
  std::string text = formatted("\nFor the {}: {} x {}, as {} of {}\n  Allowed up to {} {}/s", picked_for(result, place),
                               option.gpus, printable(option.gpu_name),
                               option.replicas == 1 ? "1 replica" : formatted("{} replicas", option.replicas),
                               describe(option.layout), figure_text(option.max_rate), result.workload.unit());
  if (const auto& band = option.max_rate_band) {
    text += formatted(" ({} to {} over the error band)", figure_text(band->low), figure_text(band->high));
  }
  text +=
      formatted(". Mean TTFT {} ms, TPOT {} ms.\n", milliseconds(option.mean.ttft_s), milliseconds(option.mean.tpot_s));
  if (option.cached_share >= 0.005)
    text += formatted("  {:.0f} % of prompt tokens come from the prefix cache.\n", 100 * option.cached_share);
  if (const auto& boxes = option.boxes) {
    text += formatted("  In {} rated at {:.0f} W: at most {:.0f} W at the wall, {} J/token.\n",
                      boxes->count == 1 ? "a box" : formatted("{} boxes", boxes->count), boxes->rated_w, boxes->power_w,
                      figure_text(result.j_per_token(boxes->power_w)));
  }
  if (option.cost_per_hour)
    text += formatted("  Costs {} per million output tokens.\n", figure_text(result.cost_per_million_tokens(option)));
  const bool several = option.replicas > 1;
  return text + formatted("  Serve {}:\n{}  Check {}:\n    {}\n", several ? "each" : "it",
                          launch_text(option.launch, "    "), several ? "one" : "it", option.measure);
}

}  // namespace

std::string recommend_text(const Inputs& inputs, const Goal& goal, const Recommendation& result, bool every_option) {
  std::string text = heading_text(inputs, goal, result.workload);
  if (!result.options.empty()) text += "\n" + table_text(goal, result, every_option);
  if (!result.blocked.empty()) text += "\nBlocked\n";
  for (const Blocked& row : result.blocked) text += formatted("  {}: {}\n", printable(row.gpu), row.reason);
  if (!result.blocked.empty() && !inputs.request.gpu)
    text += "  These are the presets' sizes; --gpu ID tries up to 32 of one GPU.\n";
  for (std::size_t place = 0; place < result.options.size(); ++place) {
    if (!picked_for(result, place).empty()) text += pick_text(result, place);
  }
  return text;
}

}  // namespace tokwatt::text
