#include "planner/search/sizing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/format.hpp"
#include "base/text_table.hpp"
#include "planner/cost/power_limit.hpp"
#include "planner/engines/pool_launch.hpp"
#include "planner/search/bands.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/pool_flags.hpp"
#include "planner/search/pools_evidence.hpp"

namespace tokwatt::planner {
namespace {

struct Latency {
  std::optional<double> LatencyLimits::* limit;
  std::string_view name;
  std::string_view goodput_name;
  std::string_view label;
};

constexpr std::array latencies{Latency{&LatencyLimits::ttft_s, "ttft", "ttft", "TTFT"},
                               Latency{&LatencyLimits::tpot_s, "tpot", "tpot", "TPOT"},
                               Latency{&LatencyLimits::e2e_s, "e2e", "e2el", "end-to-end time"}};

/// Enough that some dozens lie beyond the percentile, as far as that is quick.
int full_requests(const Goal& goal) {
  return static_cast<int>(
      std::clamp(std::round(40 / (1 - goal.attainment)), 1.0 * usual_requests, 5.0 * usual_requests));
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

Evidence whole_evidence(const ConstantSet& constants, const Deployment& deployment) {
  Evidence evidence =
      deployment.role == Role::both ? evidence_for(constants, deployment) : pools_evidence(constants, deployment);
  if (!deployment.settings.power_limit_w) return evidence;
  evidence.support = std::max(evidence.support, Support::related);
  evidence.summary += " The power limit's effect comes from sweeps of one GPU at a time.";
  return evidence;
}

}  // namespace

std::string goodput_flags(const Goal& goal) {
  std::string text = "--goodput";
  for (const Latency& latency : latencies) {
    if (const auto limit_s = goal.limits.*latency.limit)
      text += formatted(" {}:{:.10g}", latency.goodput_name, *limit_s * 1e3);
  }
  return goal.attainment == Goal().attainment ? text : formatted("{} --attainment {:g}%", text, 100 * goal.attainment);
}

Sizer::Sizer(const Space& space, Misses& misses)
    : space_(&space), goal_(&space.goal()), misses_(&misses), scripts_(space.workload(), full_requests(space.goal())) {}

Sizer::Precision Sizer::precision_of(Effort effort) const {
  return effort == Effort::full ? Precision{full_requests(*goal_), 0.02, 0.1} : Precision{600, 0.08, 0.25};
}

const Worker& Sizer::worker_for(std::size_t unit, Effort effort) {
  const auto known = workers_.find({unit, effort});
  if (known != workers_.end()) return known->second;
  constexpr double usual_tpot_s = 0.03;
  const Worker worker(space_->deployment_of(space_->units()[unit]), space_->inputs().constants.values, scripts_,
                      precision_of(effort).requests,
                      std::min(goal_->limits.tpot_s.value_or(usual_tpot_s), usual_tpot_s));
  return workers_.emplace(Key{unit, effort}, worker).first->second;
}

const ServiceModel& Sizer::model_of(std::size_t unit, Effort effort) {
  if (space_->units()[unit].role != Role::both) return worker_for(unit, effort).model();
  if (!last_model_ || last_model_->first != Key{unit, effort}) {
    last_model_.emplace(Key{unit, effort},
                        ServiceModel(space_->deployment_of(space_->units()[unit]), space_->inputs().constants.values,
                                     scripts_, precision_of(effort).requests));
  }
  return last_model_->second;
}

bool Sizer::serves(std::size_t unit, double rate, Effort effort) {
  const ServiceModel& model = model_of(unit, effort);
  return rate < model.max_rate() &&
         Tails(model).keeps(rate / space_->units()[unit].server->layout.dp, goal_->limits, goal_->attainment);
}

std::optional<double> Sizer::power_w(std::size_t unit, int count, Effort effort) {
  const int ranks = count * space_->units()[unit].server->layout.dp;
  const auto each_w = model_of(unit, effort).open_loop({.rate = *space_->workload().rate / ranks}).means.power_w;
  return each_w ? std::optional(ranks * *each_w) : std::nullopt;
}

double Sizer::worker_rate(std::size_t unit, Effort effort) {
  return worker_for(unit, effort).highest_rate(goal_->limits, goal_->attainment, precision_of(effort).tolerance);
}

std::optional<Sized> Sizer::size(const Contender& contender, Effort effort) {
  // A short simulation misses the bursts that tip a server into evicting.
  if (effort == Effort::screening && model_of(contender.prefill.value_or(contender.unit), effort).is_fragile())
    effort = Effort::full;
  return contender.prefill ? size_pair(contender, effort) : size_replicas(contender.unit, effort);
}

std::optional<Sized> Sizer::size_replicas(std::size_t place, Effort effort) {
  const Unit& unit = space_->units()[place];
  const int ranks = unit.server->layout.dp;
  const double rate = *space_->workload().rate;
  const ServiceModel& model = model_of(place, effort);
  const Capacity& capacity = model.capacity();
  const Tails tails(model);
  double highest = 0;
  std::optional<int> replicas;
  // Tails are not quite monotonic in the rate, so the share that a replica would really get is tried as well.
  while (!replicas || !tails.keeps(rate / *replicas / ranks, goal_->limits, goal_->attainment)) {
    highest = tails.highest_rate(goal_->limits, goal_->attainment, precision_of(effort).tolerance);
    replicas = space_->copies_for(unit, ranks * highest);
    if (!replicas) return too_slow(unit, tails);
  }

  const Deployment deployment = space_->deployment_of(unit);
  const Constants& constants = space_->inputs().constants.values;
  Option option{.flags = space_->flags_of(unit), .replicas = *replicas, .gpus = *replicas * unit.gpus()};
  const double backlogged_rate =
      *replicas * ranks * capacity.backlogged.means.requests_per_s / model.script().mean_turns;
  if (backlogged_rate < rate) option.rate_after_burst = backlogged_rate;
  option.serve = serve_command(deployment, constants);
  if (deployment.settings.engine == EngineId::vllm) option.vllm_serve = *option.serve;
  option.launch = launch_steps(deployment, constants);
  return described(std::move(option), unit, deployment, tails, highest, ranks, 0, effort);
}

std::optional<Sized> Sizer::size_pair(const Contender& contender, Effort effort) {
  const Unit& unit = space_->units()[contender.unit];
  const Inputs& inputs = space_->inputs();
  const Worker& prefill = worker_for(*contender.prefill, effort);
  const Worker& decode = worker_for(contender.unit, effort);
  const catalog::Hardware node = node_of(unit.server->flags, inputs.catalog);
  const double rate = *space_->workload().rate;
  const double peak_rate = rate / (1 - goal_->headroom);
  if (const auto doubt = pairing_doubt({{prefill.deployment()}, {decode.deployment()}, node})) {
    misses_->add(unit.gpu(), Status::refused, *doubt, -1);
    return std::nullopt;
  }
  try {
    const std::optional<PoolsModel> model =
        size_pools(prefill, decode, node, peak_rate, goal_->limits, goal_->attainment, precision_of(effort).tolerance);
    if (!model) return too_slow(unit, PoolsModel({prefill}, {decode}, node).tails());
    const Tails tails = model->tails();
    for (const double tried : {peak_rate, rate}) {
      if (!tails.keeps(tried, goal_->limits, goal_->attainment)) return too_slow(unit, tails);
    }
    Pools pools = model->pools();
    // A request must fit on both sides.
    int& prefill_len = pools.prefill.worker.settings.max_model_len;
    int& decode_len = pools.decode.worker.settings.max_model_len;
    prefill_len = decode_len = std::min(prefill_len, decode_len);

    Option option{.flags = space_->flags_of(unit), .replicas = 1, .gpus = pools.gpus()};
    option.prefill = {pools.prefill.workers, pools.prefill.worker.layout};
    option.decode = {pools.decode.workers, pools.decode.worker.layout};
    option.flags.prefill = pool_flag(option.prefill->workers, option.prefill->layout);
    option.flags.decode = pool_flag(option.decode->workers, option.decode->layout);
    if (option.flags.preset) option.flags.boxes = pools.nodes();
    option.launch = pool_launch_steps(pools, inputs.constants.values);
    const double highest = tails.highest_rate(goal_->limits, goal_->attainment, precision_of(effort).tolerance);
    return described(std::move(option), unit, pools.decode.worker, tails, highest, 1, pools.nodes(), effort);
  } catch (const MissingValue& missing) {
    misses_->add_unjudged(unit.gpu(), unit.gpus(), missing.what());
    return std::nullopt;
  }
}

Sized Sizer::described(Option option, const Unit& unit, const Deployment& deployment, const Tails& tails,
                       double highest_rate, int ranks, int nodes, Effort effort) const {
  const Inputs& inputs = space_->inputs();
  const Goal& goal = *goal_;
  const Settings& settings = deployment.settings;
  option.gpu = unit.gpu();
  option.gpu_name = deployment.hardware.gpu.name;
  option.layout = deployment.layout;
  option.engine = settings.engine;
  option.weights = deployment.model.format;
  option.kv = settings.kv;
  option.mtp = settings.mtp;
  option.power_limit_w = settings.power_limit_w;
  option.limit_command = power_limit_command(deployment);
  option.lower_precision = unit.variant->lower_precision;
  option.evidence = whole_evidence(inputs.constants, deployment);
  option.screened = effort == Effort::screening;

  const Precision precision = precision_of(effort);
  const double allowed_ranks = (1 - goal.headroom) * option.replicas * ranks;
  option.max_rate = allowed_ranks * highest_rate;
  option.limited_by = binding_limit(tails, goal.limits, highest_rate);
  MeanLoad share = space_->workload();
  share.rate = option.flags.rate = *share.rate / option.replicas;
  option.measure = formatted("{} {}", measure_command(deployment, share, inputs.request), goodput_flags(goal));

  const double rank_rate = *share.rate / ranks;
  const Serving& serving = tails.serving(rank_rate);
  option.cached_share = serving.cached_share;
  option.attainment = tails.attainment(rank_rate, goal.limits);
  option.mean = {serving.ttft_s, serving.tpot_s, serving.e2e_s};
  for (const Latency& latency : latencies)
    option.tail.*latency.limit = tails.percentile_s(rank_rate, latency.limit, goal.attainment);
  if (share.output_len < 2) option.mean.tpot_s = option.tail.tpot_s = std::nullopt;
  option.departures = inputs.constants.coverage.departures(deployment, serving.batch, share.context());

  Draw draw{.gpus = option.gpus, .nodes = nodes, .limit_w_each = settings.power_limit_w};
  if (serving.power_w) {
    draw.power_w = *serving.power_w * ranks * option.replicas;
    draw.idle_w_each = *serving.idle_power_w * ranks * option.replicas / option.gpus;
  }
  const Fleet fleet = fleet_of(draw, *unit.server, goal, inputs.request);
  std::tie(option.power_w, option.cost_per_hour, option.boxes, option.facility, option.ranked_w) =
      std::tie(fleet.power_w, fleet.cost_per_hour, fleet.boxes, fleet.facility, fleet.ranked_w);
  option.flags.price_per_gpu_hour = price_per_gpu_hour(option.gpu, goal, inputs.request);

  const Accuracy accuracy = option.decode ? pools_accuracy(inputs.constants, deployment)
                                          : accuracy_for(inputs.constants, deployment, serving.batch, share.context());
  const std::optional<Errors> errors = accuracy[Quantity::tpot];
  if (errors) option.slow_end = errors->high;
  const auto band = [=, &goal, max_rate = option.max_rate]() -> std::optional<RateBand> {
    if (!errors) return std::nullopt;
    // A server that is slower throughout is this one with a clock that runs faster.
    const auto allowed_if = [&](double slowdown) {
      const LatencyLimits limits = goal.limits.scaled(1 / slowdown);
      return allowed_ranks * tails.estimated_rate(limits, goal.attainment, precision.band_tolerance) / slowdown;
    };
    return RateBand{std::min(allowed_if(errors->high), max_rate), std::max(allowed_if(errors->low), max_rate)};
  };
  return {std::move(option), band};
}

std::nullopt_t Sizer::too_slow(const Unit& unit, const Tails& tails) {
  const LatencyLimits alone = tails.alone(goal_->attainment);
  std::string reason = formatted("this rate would take more than {:.0f} GPUs", most_fleet_gpus);
  double excess = 1;
  for (const Latency& latency : latencies) {
    const double limit_s = (goal_->limits.*latency.limit).value_or(std::numeric_limits<double>::infinity());
    const double alone_s = *(alone.*latency.limit);
    if (alone_s / limit_s <= excess) continue;
    excess = alone_s / limit_s;
    reason = formatted("a request alone on {} has a {} of {} ms, over the {:g} allowed", describe(unit.server->layout),
                       latency.label, figure_text(alone_s * 1e3), limit_s * 1e3);
  }
  misses_->add(unit.gpu(), Status::ok, reason, excess);
  return std::nullopt;
}

}  // namespace tokwatt::planner
