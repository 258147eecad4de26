#include "planner/cost/step.hpp"

#include <algorithm>
#include <cmath>

#include "planner/cost/release.hpp"

namespace tokwatt::planner {
namespace {

/// The longer of two things that run at once. They never overlap fully when they are about as long.
double overlapped(double first_s, double second_s, double penalty) {
  const double longer = std::max(first_s, second_s);
  const double shorter = std::min(first_s, second_s);
  return longer > 0 ? longer + penalty * shorter * shorter / longer : 0;
}

/// The chance that none of `tokens` visits a given expert. With no skew it is (1 - k/N)^T; with skew, popularity is
/// gamma-distributed, so later tokens tend to visit the experts that earlier ones did.
double chance_unvisited(const ExpertLayers& layers, double tokens, double skew) {
  const double miss = 1 - layers.per_token / layers.experts;
  if (tokens <= 1 || miss <= 0) return 1 - std::min(tokens, 1.0) * (1 - miss);
  const double visits = -(tokens - 1) * std::log(miss);
  const double variance = skew * skew;
  return miss * std::exp(variance > 0 ? -std::log1p(variance * visits) / variance : -visits);
}

/// ceil(requests / parts), drawn as a line between whole numbers of requests so that a mean batch has one too.
double largest_share(double requests, int parts) {
  if (parts == 1) return requests;
  const double rounds = std::floor(requests / parts);
  return rounds + std::min(requests - rounds * parts, 1.0);
}

/// A board's governor eases demand into its limit: min(demand, 1), with a rounded corner.
double governed(double demand) {
  const double fourth = demand * demand * demand * demand;
  return demand / std::sqrt(std::sqrt(std::sqrt(std::sqrt(1 + fourth * fourth * fourth * fourth))));
}

}  // namespace

void StepCost::add(const StepCost& other, double times) {
  seconds += times * other.seconds;
  joules += times * other.joules;
  for (std::size_t i = 0; i < by_limit_s.size(); ++i) by_limit_s[i] += times * other.by_limit_s[i];
  for (std::size_t i = 0; i < by_part_s.size(); ++i) by_part_s[i] += times * other.by_part_s[i];
}

Limit StepCost::bound() const {
  return static_cast<Limit>(std::max_element(by_limit_s.begin(), by_limit_s.end()) - by_limit_s.begin());
}

/// A step as it is added up, on one rank of each stage.
struct StepModel::Pass {
  double ridge_penalty = 0;
  bool drafting = false;
  StepCost cost;
  double bytes = 0;
  double multiplying_s = 0;

  void spend(Part part, Limit limit, double seconds) {
    cost.seconds += seconds;
    cost.by_limit_s[static_cast<std::size_t>(limit)] += seconds;
    cost.by_part_s[static_cast<std::size_t>(drafting && part != Part::launch ? Part::drafts : part)] += seconds;
  }

  void kernel(Part part, double memory_s, double compute_s) {
    multiplying_s += compute_s;
    spend(part, memory_s >= compute_s ? Limit::memory : Limit::compute, overlapped(memory_s, compute_s, ridge_penalty));
  }

  void wait(Part part, double seconds) { spend(part, Limit::overhead, seconds); }
  [[nodiscard]] double spent(Limit limit) const { return cost.by_limit_s[static_cast<std::size_t>(limit)]; }
};

StepModel::StepModel(const Deployment& deployment, const Constants& constants)
    : constants_(as_deployed(constants, deployment)),
      layout_(deployment.layout),
      settings_(deployment.settings),
      model_(stack_of(deployment.model.layers, deployment, constants_)),
      collectives_(collectives(deployment, constants_)),
      stream_s_(constants_.stream_us * 1e-6 / settings_.api_server_count / settings_.stream_interval),
      token_bytes_(2.0 * deployment.model.hidden),
      logit_row_bytes_(4.0 * deployment.model.vocab),
      tdp_w_(deployment.hardware.gpu.tdp_w.value) {
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  bytes_per_s_ = gpu.bandwidth_gb_per_s.required() * 1e9 * constants_.bandwidth_fraction;
  flops_per_s_ = gpu.bf16_tflops.required() * 1e12 * constants_.mfu;
  idle_w_ = idle_w_of(gpu, constants);
  if (settings_.power_limit_w) power_limit_.emplace(*settings_.power_limit_w, gpu, idle_w_, constants);
  power_factor_ = gpu.unified_memory ? constants.unified_power_share : 1;
  if (layout_.ep) busiest_rank_lead_ = constants_.expert_imbalance * std::sqrt(2 * std::log(layout_.expert_ranks()));
  if (settings_.mtp > 0) draft_ = stack_of(deployment.model.mtp, deployment, constants_);
  for (int depth = 1; depth <= settings_.mtp; ++depth) tokens_per_step_ += std::pow(constants.mtp_acceptance, depth);
}

StepCost StepModel::step(const Work& work) const {
  StepCost shared = shared_step(work);
  if (work.decodes <= 0 || work.prefill_tokens <= 0) return shared;
  const Work decoding{.decodes = work.decodes, .context = work.context, .least_s = work.least_s};
  if (const double lanes = micro_batches(work.decodes); work.prompt_lanes > 0 && work.prompt_lanes < lanes) {
    const StepCost others = shared_step(decoding);
    shared.joules += (1 - work.prompt_lanes / lanes) * (others.joules - idle_power_w().value_or(0) * others.seconds);
  }
  const double overlap = constants_.prefill_overlap;
  if (overlap >= 1) return shared;
  Work reading = work;
  reading.decodes = reading.least_s = 0;
  StepCost cost;
  cost.add(shared, overlap);
  cost.add(shared_step(decoding), 1 - overlap);
  cost.add(shared_step(reading), 1 - overlap);
  return cost;
}

double StepModel::micro_batches(double decodes) const { return std::clamp<double>(decodes, 1, layout_.pp); }

double StepModel::prefill_budget(double decodes) const {
  return std::max(settings_.max_num_batched_tokens - decodes / micro_batches(decodes) * (1 + settings_.mtp), 1.0);
}

double StepModel::frontend_s(double input_tokens) const {
  return constants_.frontend_ms * 1e-3 + constants_.tokenize_us * 1e-6 * input_tokens;
}

double StepModel::streaming_wait_s(double decodes, double step_s) const {
  // A new request needs several turns of the event loop, and more as the loop's spare time runs out.
  constexpr double most_turns = 30;
  const double share = std::min(streaming_s(decodes) / step_s, 1.0);
  return streaming_s(decodes) * share / (1 - share + share / most_turns);
}

std::optional<double> StepModel::idle_power_w() const {
  if (!tdp_w_) return std::nullopt;
  return idle_w_ * layout_.tp * layout_.pp;
}

StepCost StepModel::shared_step(const Work& work) const {
  if (work.decodes <= 0 && work.prefill_tokens <= 0) return {};
  // The largest micro-batch sets the pace, and it crosses every stage.
  Work batch = work;
  batch.decodes = largest_share(work.decodes, layout_.pp);

  Pass pass{.ridge_penalty = constants_.ridge_penalty};
  const double positions = 1 + settings_.mtp;
  const double tokens = batch.decodes * positions + batch.prefill_tokens;
  forward(pass, model_, batch, positions);
  pass.spend(Part::network, Limit::network, collectives_.pipeline.seconds(tokens * token_bytes_));
  pass.drafting = true;
  for (int depth = 0; depth < settings_.mtp && batch.decodes > 0; ++depth) {
    forward(pass, draft_, {.decodes = batch.decodes, .context = batch.context}, 1);
    pass.wait(Part::launch, constants_.draft_ms * 1e-3);
  }
  pass.drafting = false;
  const double sampling_bytes = constants_.sampling_passes * batch.decodes * positions * logit_row_bytes_;
  pass.spend(Part::dense, Limit::memory, sampling_bytes / bytes_per_s_);
  pass.bytes += sampling_bytes;
  pass.wait(Part::host, batch.decodes * constants_.sampling_us * 1e-6);

  constexpr double plain_layer_kernels = 10;
  const bool eager = tokens > constants_.graph_tokens || (batch.prefill_tokens > 0 && constants_.graph_prompts == 0);
  const double launching_us = eager ? model_.kernels / plain_layer_kernels * constants_.eager_layer_us : 0;
  const double host_s = (work.decodes * constants_.request_us + launching_us) * 1e-6;
  pass.wait(Part::host, overlapped(pass.cost.seconds, host_s, constants_.host_penalty) - pass.cost.seconds);
  const bool some_lanes = work.prefill_tokens > 0 && work.prompt_lanes > 0;
  draw_power(pass, some_lanes ? work.prompt_lanes : micro_batches(work.decodes));
  // Behind an API server that lags the GPU does not rest: it runs smaller batches, at about the same power.
  const double lag_s = std::max(work.least_s - pass.cost.seconds, 0.0);
  if (lag_s > 0) pass.cost.joules *= 1 + lag_s / pass.cost.seconds;
  pass.wait(Part::host, lag_s);
  return pass.cost;
}

void StepModel::forward(Pass& pass, const Stack& stack, const Work& work, double positions) const {
  const double decode_rows = work.decodes * positions;
  const double tokens = decode_rows + work.prefill_tokens;
  dense(pass, stack, tokens, decode_rows + (work.prefill_tokens > 0 ? work.prompts : 0));
  for (const ExpertLayers& layers : stack.experts) experts(pass, layers, tokens);
  attention(pass, stack, work, positions);
  pass.spend(Part::network, Limit::network, stack.blocks * collectives_.all_reduce.seconds(tokens * token_bytes_));
  pass.wait(Part::launch, stack.latency_s + constants_.launch_ms * 1e-3);
}

void StepModel::dense(Pass& pass, const Stack& stack, double tokens, double logit_rows) const {
  const double weight_bytes = stack.dense.bytes + stack.lm_head.bytes;
  pass.kernel(Part::dense, weight_bytes / bytes_per_s_,
              tokens * stack.dense.compute_s_per_row + logit_rows * stack.lm_head.compute_s_per_row);
  // Norms and residuals work on the whole hidden state on every rank, so TP does not shorten them.
  const double activation_bytes = constants_.activation_passes * stack.blocks * tokens * token_bytes_;
  pass.spend(Part::dense, Limit::memory, activation_bytes / bytes_per_s_);
  pass.bytes += weight_bytes + activation_bytes;
}

void StepModel::experts(Pass& pass, const ExpertLayers& layers, double tokens) const {
  const double ranks = layout_.expert_ranks();
  const double routed_tokens = layout_.ep ? tokens * layout_.dp : tokens;
  const double unvisited = chance_unvisited(layers, routed_tokens, constants_.routing_skew);
  const double held = layers.experts / ranks;
  const double visited = held * (1 - unvisited);
  const double rows = routed_tokens * layers.per_token / ranks;

  // Under expert parallelism every rank waits for the one with the most experts to read, or rows to multiply.
  const double lead = busiest_rank_lead_;
  const double most_visited = std::min(held, visited + lead * std::sqrt(visited * unvisited));
  const double most_rows =
      rows + lead * std::sqrt(rows + rows * rows * constants_.routing_skew * constants_.routing_skew / held);
  const double slowdown = layers.layers / constants_.expert_efficiency;
  pass.kernel(Part::experts, slowdown * most_visited * layers.each.bytes * (1 / bytes_per_s_ + layers.extra_s_per_byte),
              slowdown * (most_rows + most_visited * constants_.expert_tile_rows) * layers.each.compute_s_per_row /
                  constants_.expert_compute);

  const double routing_bytes =
      constants_.routing_passes * layers.layers * tokens * layers.per_token * layers.token_bytes;
  pass.spend(Part::routing, Limit::memory, routing_bytes / bytes_per_s_);
  pass.wait(Part::routing, constants_.routing_us * 1e-6 * tokens * layers.layers);
  pass.spend(Part::network, Limit::network,
             layers.layers * collectives_.expert_exchange.seconds(tokens * layers.token_bytes));
  pass.bytes += layers.layers * visited * layers.each.bytes + routing_bytes;
}

void StepModel::attention(Pass& pass, const Stack& stack, const Work& work, double positions) const {
  // Each request reads its cache once, however many positions it has in the step.
  const auto attend = [&](double requests, double rows, double context, double catalog::Attention::* flops_per_entry) {
    double bytes = 0;
    double flops = 0;
    double state_flops = 0;
    for (const AttentionLayers& group : stack.attention) {
      const catalog::Attention& layer = group.attention;
      bytes += group.layers * requests * layer.bytes_moved(context, settings_.kv_bytes_per_element, layout_.tp);
      flops +=
          group.layers * rows *
          (layer.entries_read(context) * layer.*flops_per_entry / layout_.tp + context * layer.index_flops_per_token);
      state_flops += group.layers * rows * layer.state_flops_per_token / layout_.tp;
    }
    pass.kernel(Part::attention, bytes / (bytes_per_s_ * constants_.attention_efficiency),
                (flops / constants_.attention_compute + state_flops / constants_.recurrent_compute) / flops_per_s_);
    pass.bytes += bytes;
  };
  if (work.decodes > 0)
    attend(work.decodes, work.decodes * positions, work.context, &catalog::Attention::decode_flops_per_entry);
  if (work.prefill_tokens > 0)
    attend(work.prompts, work.prefill_tokens, work.prefill_context, &catalog::Attention::prefill_flops_per_entry);
}

void StepModel::draw_power(Pass& pass, double busy_stages) const {
  if (!tdp_w_) return;
  const double seconds = pass.cost.seconds;
  const double working_s = pass.spent(Limit::memory) + pass.spent(Limit::compute);
  const double work_j = *tdp_w_ * (constants_.busy_share * seconds + constants_.working_share * working_s +
                                   constants_.compute_share * pass.multiplying_s) +
                        constants_.memory_pj_per_byte * 1e-12 * pass.bytes;
  const double headroom_j = std::max(*tdp_w_ * constants_.power_cap_share - idle_w_, 1e-9) * seconds;
  double above_idle_j = headroom_j * governed(power_factor_ * work_j / headroom_j);
  if (power_limit_) {
    const PowerLimit::Effect effect = power_limit_->on(above_idle_j / seconds);
    pass.cost.add(StepCost(pass.cost), effect.slowdown - 1);
    above_idle_j = effect.above_idle_w * pass.cost.seconds;
  }
  pass.cost.joules = layout_.tp * (layout_.pp * idle_w_ * pass.cost.seconds + busy_stages * above_idle_j);
}

}  // namespace tokwatt::planner
