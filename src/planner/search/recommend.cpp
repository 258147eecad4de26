#include "planner/search/recommend.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <tuple>

#include "base/format.hpp"
#include "base/shell.hpp"
#include "base/text_table.hpp"
#include "planner/search/bands.hpp"
#include "planner/search/candidates.hpp"
#include "planner/search/commands.hpp"

namespace tokwatt::planner {
namespace {

constexpr double unknown = std::numeric_limits<double>::infinity();
constexpr double most_gpus = 1e6;

struct Latency {
  std::optional<double> LatencyLimits::* limit;
  std::string_view name;
  std::string_view goodput_name;
  std::string_view label;
};

constexpr std::array latencies{Latency{&LatencyLimits::ttft_s, "ttft", "ttft", "TTFT"},
                               Latency{&LatencyLimits::tpot_s, "tpot", "tpot", "TPOT"},
                               Latency{&LatencyLimits::e2e_s, "e2e", "e2el", "end-to-end time"}};

std::string goodput_flags(const Goal& goal) {
  std::string text = "--goodput";
  for (const Latency& latency : latencies) {
    if (const auto limit_s = goal.limits.*latency.limit)
      text += formatted(" {}:{:.10g}", latency.goodput_name, *limit_s * 1e3);
  }
  return goal.attainment == Goal().attainment ? text : formatted("{} --attainment {:g}%", text, 100 * goal.attainment);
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
  std::map<std::string, double> prices;
  for (const auto& [name, price] : goal.price_per_gpu_hour) {
    if (!prices.emplace(inputs.catalog.entry(catalog::Kind::gpu, name).id, price).second) {
      throw InputError(formatted("--price names {} twice.", printable(name)));
    }
  }
  goal.price_per_gpu_hour = std::move(prices);
  return goal;
}

/// The limit that most requests miss once the rate is too high.
std::string_view binding_limit(const Tails& tails, const LatencyLimits& limits, double highest_rate) {
  const double too_high = tails.next_rate_tried(highest_rate);
  std::string_view name = "throughput";
  double least = tails.attainment(too_high, {});
  for (const Latency& latency : latencies) {
    LatencyLimits only;
    only.*latency.limit = limits.*latency.limit;
    if (const double met = tails.attainment(too_high, only); met < least)
      std::tie(least, name) = std::pair(met, latency.name);
  }
  return name;
}

std::optional<double> cost_per_hour(const Option& option, const Goal& goal, const Question& request) {
  const auto listed = goal.price_per_gpu_hour.find(option.gpu);
  const auto per_gpu = listed != goal.price_per_gpu_hour.end() ? listed->second : request.price_per_gpu_hour;
  // A GPU with no price beside others that have one is not free.
  if (!per_gpu && (!goal.price_per_gpu_hour.empty() || !request.price_per_kwh)) return std::nullopt;
  if (request.price_per_kwh && !option.power_w) return std::nullopt;
  return per_gpu.value_or(0) * option.gpus + request.price_per_kwh.value_or(0) * option.power_w.value_or(0) / 1000;
}

std::optional<Boxes> boxes_of(const Option& option, const CandidateServer& server, const Serving& serving) {
  if (!server.host_rated_w || !option.power_w) return std::nullopt;
  const int count = (option.gpus + server.gpus_per_host - 1) / server.gpus_per_host;
  const double rated_w = count * *server.host_rated_w;
  const int installed = count * server.gpus_per_host;
  const double spare_gpus_w = (installed - option.gpus) * *serving.idle_power_w / server.hardware.gpus();
  const double others_w = std::max(rated_w - installed * *server.hardware.gpu.tdp_w.value, 0.0);
  return Boxes{count, rated_w, *option.power_w + spare_gpus_w + others_w};
}

using Fewest = std::map<std::string, int>;  ///< GPUs in the best option of each kind of GPU

/// How long the simulations are, and how closely a rate is searched for.
struct Effort {
  int requests;
  double tolerance;
  double band_tolerance;
};

constexpr Effort screening{600, 0.08, 0.25};

/// Enough requests that some dozens lie beyond the percentile, as far as that is quick.
Effort full_effort(const Goal& goal) {
  const double requests =
      std::clamp(std::round(40 / (1 - goal.attainment)), 1.0 * usual_requests, 5.0 * usual_requests);
  return {static_cast<int>(requests), 0.02, 0.1};
}

/// Sizes each server in turn, and keeps the nearest miss of each GPU.
class Search {
 public:
  Search(const Inputs& inputs, const Goal& goal, const MeanLoad& workload)
      : inputs_(&inputs), goal_(&goal), workload_(workload), scripts_(workload, full_effort(goal).requests) {}

  /// Nothing if the server cannot meet the goal.
  std::optional<Option> consider(const CandidateServer& server, const Effort& effort) {
    const Constants& constants = inputs_->constants.values;
    try {
      Deployment deployment{inputs_->model, server.hardware, server.layout,
                            settings_of(server.flags, inputs_->model, server.hardware.gpu, inputs_->catalog)};
      if (const auto obstacle = settle(deployment, server.flags, constants)) {
        return miss(server, obstacle->memory ? Status::does_not_fit : Status::refused, obstacle->reason,
                    obstacle->memory ? -obstacle->memory->worst.kv_pool_gib : 0);
      }
      if (const auto doubt = start_doubt(deployment, constants)) return miss(server, Status::refused, *doubt, -1);
      const Tails tails(ServiceModel(deployment, constants, scripts_, effort.requests));
      const double highest_rate = highest_that_holds(server, tails, effort);
      if (!replicas_for(server, highest_rate)) return too_slow(server, tails);
      return sized(server, deployment, tails, highest_rate, effort);
    } catch (const MissingValue& missing) {
      unjudged_.emplace(server.hardware.gpu.id, server.layout.gpus(), missing.what());
      return miss(server, Status::missing, missing.what(), server.layout.gpus());
    }
  }

  [[nodiscard]] std::vector<Blocked> blocked(const Fewest& fewest_gpus) const {
    std::vector<Blocked> rows;
    for (const auto& [gpu, nearest] : misses_) {
      if (!fewest_gpus.contains(gpu)) rows.push_back(nearest.first);
    }
    std::stable_sort(rows.begin(), rows.end(),
                     [](const Blocked& first, const Blocked& second) { return first.status < second.status; });
    return rows;
  }

  /// Layouts that lack a catalog value, where they might have needed fewer GPUs than their GPU's best option.
  [[nodiscard]] std::vector<Warning> skipped(const Fewest& fewest_gpus) const {
    std::set<std::string> reasons;
    for (const auto& [gpu, gpus, reason] : unjudged_) {
      const auto fewest = fewest_gpus.find(gpu);
      if (fewest != fewest_gpus.end() && gpus < fewest->second) reasons.insert(reason);
    }
    std::vector<Warning> warnings;
    warnings.reserve(reasons.size());
    for (const std::string& reason : reasons) {
      warnings.push_back({"layouts_skipped", "Some layouts that might take fewer GPUs were left out. " + reason});
    }
    return warnings;
  }

 private:
  std::nullopt_t miss(const CandidateServer& server, Status status, const std::string& reason, double distance) {
    const std::pair<Blocked, double> found{{server.hardware.gpu.id, status, reason}, distance};
    auto& nearest = misses_.try_emplace(found.first.gpu, found).first->second;
    if (std::pair(status, distance) < std::pair(nearest.first.status, nearest.second)) nearest = found;
    return std::nullopt;
  }

  std::nullopt_t too_slow(const CandidateServer& server, const Tails& tails) {
    const LatencyLimits alone = tails.alone(goal_->attainment);
    std::string reason = formatted("this rate would take more than {:.0f} GPUs", most_gpus);
    double excess = 1;
    for (const Latency& latency : latencies) {
      const double limit_s = (goal_->limits.*latency.limit).value_or(unknown);
      const double alone_s = *(alone.*latency.limit);
      if (alone_s / limit_s <= excess) continue;
      excess = alone_s / limit_s;
      reason = formatted("a request alone on {} has a {} of {} ms, over the {:g} allowed", describe(server.layout),
                         latency.label, figure_text(alone_s * 1e3), limit_s * 1e3);
    }
    return miss(server, Status::ok, reason, excess);
  }

  /// Nothing if they would be too many.
  [[nodiscard]] std::optional<int> replicas_for(const CandidateServer& server, double highest_rate) const {
    const double allowed = (1 - goal_->headroom) * highest_rate * server.layout.dp;
    if (allowed * most_gpus < *workload_.rate * server.layout.gpus()) return std::nullopt;
    return std::max(static_cast<int>(std::ceil(*workload_.rate / allowed - 1e-9)), 1);
  }

  /// Tails are not quite monotonic in the rate, so the share that a replica would really get is tried as well.
  [[nodiscard]] double highest_that_holds(const CandidateServer& server, const Tails& tails,
                                          const Effort& effort) const {
    for (;;) {
      const double rate = tails.highest_rate(goal_->limits, goal_->attainment, effort.tolerance);
      const std::optional<int> replicas = replicas_for(server, rate);
      if (!replicas || tails.keeps(*workload_.rate / *replicas / server.layout.dp, goal_->limits, goal_->attainment))
        return rate;
    }
  }

  [[nodiscard]] Option sized(const CandidateServer& server, const Deployment& deployment, const Tails& tails,
                             double highest_rate, const Effort& effort) const {
    const ConstantSet& constants = inputs_->constants;
    const double allowed_share = (1 - goal_->headroom) * server.layout.dp;
    Option option{.flags = server.flags,
                  .gpu = server.hardware.gpu.id,
                  .gpu_name = server.hardware.gpu.name,
                  .layout = server.layout,
                  .replicas = *replicas_for(server, highest_rate)};
    option.gpus = option.replicas * server.layout.gpus();
    option.max_rate = option.replicas * allowed_share * highest_rate;
    option.limited_by = binding_limit(tails, goal_->limits, highest_rate);
    option.screened = effort.requests < usual_requests;
    MeanLoad share = workload_;
    share.rate = option.flags.rate = *workload_.rate / option.replicas;

    const double rank_rate = *share.rate / server.layout.dp;
    Serving serving = tails.serving(rank_rate);
    for (std::optional<double>* watts : {&serving.power_w, &serving.idle_power_w}) {
      if (*watts) **watts *= server.layout.dp;
    }
    option.cached_share = serving.cached_share;
    option.attainment = tails.attainment(rank_rate, goal_->limits);
    option.mean = {serving.ttft_s, serving.tpot_s, serving.e2e_s};
    for (const Latency& latency : latencies) {
      option.tail.*latency.limit = tails.percentile_s(rank_rate, latency.limit, goal_->attainment);
    }
    if (workload_.output_len < 2) option.mean.tpot_s = option.tail.tpot_s = std::nullopt;

    const Accuracy& accuracy = accuracy_for(constants, deployment, serving.batch, workload_.context());
    if (const std::optional<Errors>& errors = accuracy[Quantity::tpot]) {
      // A server that is slower throughout is this one with a clock that runs faster.
      const auto allowed_if = [&](double slowdown) {
        const LatencyLimits limits = goal_->limits.scaled(1 / slowdown);
        return allowed_share * option.replicas *
               tails.estimated_rate(limits, goal_->attainment, effort.band_tolerance) / slowdown;
      };
      option.max_rate_band = {std::min(allowed_if(errors->high), option.max_rate),
                              std::max(allowed_if(errors->low), option.max_rate)};
    }

    if (serving.power_w) option.power_w = *serving.power_w * option.replicas;
    option.cost_per_hour = cost_per_hour(option, *goal_, inputs_->request);
    option.boxes = boxes_of(option, server, serving);
    option.departures = constants.coverage.departures(deployment, serving.batch, workload_.context());
    option.vllm_serve = serve_command(deployment, constants.values);
    option.launch = launch_steps(deployment, constants.values);
    option.measure = formatted("{} {}", measure_command(deployment, share, inputs_->request), goodput_flags(*goal_));
    return option;
  }

  const Inputs* inputs_;
  const Goal* goal_;
  MeanLoad workload_;
  Scripts scripts_;
  std::set<std::tuple<std::string, int, std::string>> unjudged_;  ///< GPU, how many, and what is missing
  std::map<std::string, std::pair<Blocked, double>> misses_;      ///< by GPU, with how far off each is
};

/// In the order of `pick_names`.
std::array<double, 3> burdens_of(const Option& option) {
  return {1.0 * option.gpus, option.power_w.value_or(unknown), option.cost_per_hour.value_or(unknown)};
}

void rank(Recommendation& result) {
  std::vector<Option>& options = result.options;
  const auto key = [](const Option& option) {
    const auto [gpus, power_w, cost] = burdens_of(option);
    return std::tuple(gpus, cost, power_w, -option.max_rate);
  };
  std::stable_sort(options.begin(), options.end(),
                   [&](const Option& first, const Option& second) { return key(first) < key(second); });
  result.picks = {};
  std::set<std::string> seen;
  for (std::size_t place = 0; place < options.size(); ++place) {
    Option& option = options[place];
    const auto burdens = burdens_of(option);
    option.best = seen.insert(option.gpu).second;
    option.frontier = std::none_of(options.data(), &option, [&](const Option& earlier) {
      return std::equal(burdens.begin(), burdens.end(), burdens_of(earlier).begin(), std::greater_equal());
    });
    for (std::size_t kind = 0; kind < burdens.size(); ++kind) {
      std::optional<std::size_t>& pick = result.picks.at(kind);
      if (burdens.at(kind) < (pick ? burdens_of(options[*pick]).at(kind) : unknown)) pick = place;
    }
  }
}

Fewest fewest_gpus_of(const std::vector<Option>& options) {
  Fewest fewest;
  for (const Option& option : options) {
    int& gpus = fewest.try_emplace(option.gpu, option.gpus).first->second;
    gpus = std::min(gpus, option.gpus);
  }
  return fewest;
}

/// Whether a screened option is shown, or could take fewer GPUs than its GPU's best within the screening's noise.
bool deserves_more_effort(const Option& option, const Fewest& fewest, double rate) {
  constexpr double noise = 1.2;
  const double hoped_replicas = std::ceil(option.replicas * rate / (noise * option.max_rate));
  return option.screened &&
         (option.best || option.frontier || hoped_replicas * option.layout.gpus() < fewest.at(option.gpu));
}

/// Screens every server, and then sizes in full those that matter, until no other does.
void find_options(Recommendation& result, Search& search, const std::vector<CandidateServer>& servers,
                  const Goal& goal) {
  constexpr std::size_t few = 8;
  for (const CandidateServer& server : servers) {
    if (auto option = search.consider(server, servers.size() <= few ? full_effort(goal) : screening)) {
      option->server = &server - servers.data();
      result.options.push_back(std::move(*option));
    }
  }
  for (bool changed = true; changed;) {
    rank(result);
    const Fewest fewest = fewest_gpus_of(result.options);
    changed = false;
    std::vector<Option> options;
    for (Option& option : result.options) {
      if (!deserves_more_effort(option, fewest, *result.workload.rate)) {
        options.push_back(std::move(option));
        continue;
      }
      changed = true;
      if (auto sized = search.consider(servers[option.server], full_effort(goal))) {
        sized->server = option.server;
        options.push_back(std::move(*sized));
      }
    }
    result.options = std::move(options);
  }
}

void warn_of_picks(Recommendation& result, const Goal& goal) {
  const std::set<std::optional<std::size_t>> places(result.picks.begin(), result.picks.end());
  for (const std::optional<std::size_t>& place : places) {
    if (!place) continue;
    const Option& option = result.options[*place];
    const std::string name = formatted("{} x {}", option.gpus, printable(option.gpu));
    if (!option.departures.empty()) {
      result.warnings.push_back(
          {"outside_calibration", formatted("{}: no measurement behind these constants has {}. `tokwatt measure "
                                            "--probe` and `tokwatt calibrate` fit them to your server.",
                                            name, printable(joined(option.departures, ", or "), 1000))});
    }
    if (option.max_rate_band && option.max_rate_band->low < (1 - goal.headroom) * *result.workload.rate) {
      result.warnings.push_back(
          {"within_model_error", formatted("{} misses the targets if it is as much slower than predicted as one "
                                           "measurement in ten has been. Measure a replica before you commit to it.",
                                           name)});
    }
  }
}

}  // namespace

std::optional<double> Recommendation::j_per_token(std::optional<double> power_w) const {
  if (!power_w) return std::nullopt;
  return *power_w / (*workload.rate * workload.turns * workload.output_len);
}

std::optional<double> Recommendation::cost_per_million_tokens(const Option& option) const {
  if (!option.cost_per_hour) return std::nullopt;
  return *option.cost_per_hour / 3600 / (*workload.rate * workload.turns * workload.output_len) * 1e6;
}

Recommendation recommend(const Inputs& inputs, const Goal& goal) {
  const Goal resolved = checked(goal, inputs);
  Recommendation result{.workload = workload_of(inputs), .warnings = constants_warnings(inputs.constants)};
  Search search(inputs, resolved, result.workload);
  find_options(result, search, candidate_servers(inputs), resolved);
  const Fewest fewest = fewest_gpus_of(result.options);
  result.blocked = search.blocked(fewest);
  result.warnings.insert(result.warnings.end(), inputs.model.warnings.begin(), inputs.model.warnings.end());
  for (const Warning& warning : search.skipped(fewest)) result.warnings.push_back(warning);
  warn_of_picks(result, goal);
  if (goal.limits.tpot_s && result.workload.output_len <= 1)
    result.warnings.push_back(
        {"target_unused", "Answers of one token have no time per token, so that target limits nothing."});
  for (const Option& option : result.options) {
    if (option.frontier)
      add_power_cautions(result.warnings, hardware_of(option.flags, inputs.catalog).gpu, inputs.request);
  }
  return result;
}

std::string recommend_command(const Question& request, const Goal& goal) {
  std::vector<std::string> words = words_of(request);
  if (goal.headroom != Goal().headroom)
    words.insert(words.end(), {"--headroom", formatted("{:g}%", 100 * goal.headroom)});
  for (const auto& [gpu, price] : goal.price_per_gpu_hour)
    words.insert(words.end(), {"--price", formatted("{}={}", gpu, price)});
  return formatted("tokwatt recommend {} {}", command_line(words), goodput_flags(goal));
}

}  // namespace tokwatt::planner
