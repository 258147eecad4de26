#include "planner/search/recommend.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/shell.hpp"
#include "planner/search/advice.hpp"
#include "planner/search/front_search.hpp"
#include "planner/search/sizing.hpp"

namespace tokwatt::planner {
namespace {

/// Otherwise a GPU would win for the very reason that its host's watts are unknown.
bool knows_every_host(const Inputs& inputs) {
  const std::vector<CandidateServer> servers = candidate_servers(inputs);
  return std::all_of(servers.begin(), servers.end(), [](const CandidateServer& server) { return server.host_rated_w; });
}

/// With each price under its GPU's own id.
Goal checked(Goal goal, const Inputs& inputs) {
  if (inputs.request.concurrency || (!inputs.request.rate && !inputs.request.trace)) {
    throw InputError(
        "recommend sizes a deployment for requests that arrive on their own. Give --rate, in requests a second, and no "
        "--concurrency.");
  }
  if (!goal.limits.ttft_s && !goal.limits.tpot_s && !goal.limits.e2e_s) {
    throw InputError("no latency target is given. Pass limits in milliseconds, such as --goodput ttft:500 tpot:50.");
  }
  if (!(goal.attainment >= 0.5 && goal.attainment <= 0.99991)) {
    throw InputError(
        formatted("--attainment must be from 50 % to 99.99 %, not {:g} %: random arrivals make some requests late on "
                  "any hardware.",
                  100 * goal.attainment));
  }
  if (!(goal.headroom >= 0 && goal.headroom <= 0.9)) {
    throw InputError(formatted("--headroom must be from 0 % to 90 %, not {:g} %.", 100 * goal.headroom));
  }
  if (!(goal.pue >= 1 && goal.pue <= 3))
    throw InputError(formatted("--pue is the facility's power over its servers', from 1 to 3, not {:g}.", goal.pue));
  const std::vector<std::string>& serving = goal.levers.values(Lever::serving);
  if (inputs.request.max_concurrency && !serving.empty() && serving != std::vector<std::string>{"aggregated"})
    throw InputError("--max-concurrency caps each replica, and pools have none. Leave out it or --serving.");
  std::map<std::string, double> prices;
  for (const auto& [name, price] : goal.price_per_gpu_hour) {
    if (!prices.emplace(inputs.catalog.entry(catalog::Kind::gpu, name).id, price).second) {
      throw InputError(formatted("--price names {} twice.", printable(name)));
    }
  }
  goal.price_per_gpu_hour = std::move(prices);
  goal.by_facility = goal.asks_of_facility() && (goal.host_power_w || knows_every_host(inputs));
  return goal;
}

void rank(Recommendation& result) {
  std::vector<Option>& options = result.options;
  std::stable_sort(options.begin(), options.end(), [](const Option& first, const Option& second) {
    if (fleet_of(first).burdens() != fleet_of(second).burdens()) return is_smaller(fleet_of(first), fleet_of(second));
    return std::pair(first.evidence.support, -first.max_rate) < std::pair(second.evidence.support, -second.max_rate);
  });
  std::set<std::string> seen;
  for (std::size_t place = 0; place < options.size(); ++place) {
    Option& option = options[place];
    const Fleet fleet = fleet_of(option);
    option.best = seen.insert(option.gpu).second;
    option.frontier = std::none_of(options.data(), &option,
                                   [&](const Option& earlier) { return is_as_good(fleet_of(earlier), fleet); });
    for (std::size_t kind = 0; kind < pick_names.size(); ++kind) {
      std::optional<std::size_t>& pick = result.picks.at(kind);
      const double burden = fleet.burdens().at(kind);
      if (pick ? burden < fleet_of(options[*pick]).burdens().at(kind) : std::isfinite(burden)) pick = place;
    }
    if (!result.at_checkpoint_precision && !option.lower_precision) result.at_checkpoint_precision = place;
    if (!result.with_measurements && option.evidence.support == Support::measured) result.with_measurements = place;
  }
  result.answer = result.picks.back() ? result.picks.back() : result.picks.front();
}

}  // namespace

std::string setup_of(const Option& option) {
  if (!option.prefill) return formatted("{} x {}", option.replicas, describe(option.layout));
  return formatted("{} x {} prefill, {} x {} decode", option.prefill->workers, describe(option.prefill->layout),
                   option.decode->workers, describe(option.decode->layout));
}

double Recommendation::output_tokens_per_s() const { return *workload.rate * workload.turns * workload.output_len; }

std::optional<double> Recommendation::j_per_token(std::optional<double> power_w) const {
  if (!power_w) return std::nullopt;
  return *power_w / output_tokens_per_s();
}

std::optional<double> Recommendation::cost_per_million_tokens(const Option& option) const {
  if (!option.cost_per_hour) return std::nullopt;
  return *option.cost_per_hour / 3600 / output_tokens_per_s() * 1e6;
}

Recommendation recommend(const Inputs& inputs, const Goal& goal) {
  return recommend(inputs, goal, [](const SearchProgress&) {});
}

Recommendation recommend(const Inputs& inputs, const Goal& goal, const ProgressObserver& progress) {
  const Goal resolved = checked(goal, inputs);
  Recommendation result{.workload = workload_of(inputs), .warnings = constants_warnings(inputs.constants)};
  result.warnings.insert(result.warnings.end(), inputs.model.warnings.begin(), inputs.model.warnings.end());
  Misses misses;
  const Space space(inputs, resolved, result.workload, misses, progress);
  Findings findings = search_front(space, misses, progress);
  result.options = std::move(findings.options);
  result.candidates = space.contenders().size();
  result.simulated = findings.simulated;
  result.by_facility = resolved.by_facility;
  rank(result);
  result.blocked = misses.blocked(result.options);
  add_advice(result, space, misses);
  return result;
}

std::string recommend_command(const Question& request, const Goal& goal) {
  CommandWords line{goal.levers.words_with(request)};
  if (goal.headroom != Goal().headroom) line.add("--headroom", formatted("{:g}%", 100 * goal.headroom));
  for (const auto& [gpu, price] : goal.price_per_gpu_hour) line.add("--price", formatted("{}={}", gpu, price));
  if (goal.power_budget_w) line.add("--power-budget", formatted("{:.10g}kW", *goal.power_budget_w / 1000));
  if (goal.pue != 1) line.add("--pue", goal.pue);
  if (goal.host_power_w) line.add("--host-power", *goal.host_power_w);
  if (goal.list_all) line.words.emplace_back("--all");
  if (goal.exhaustive) line.words.emplace_back("--exhaustive");
  return formatted("tokwatt recommend {} {}", command_line(line.words), goodput_flags(goal));
}

}  // namespace tokwatt::planner
