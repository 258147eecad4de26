#include "planner/serving/step_mix.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::planner {
namespace {

constexpr std::array work_fields{&Work::decodes,         &Work::context, &Work::prefill_tokens,
                                 &Work::prefill_context, &Work::prompts, &Work::prompt_lanes};

/// Steps without prompts, with few enough for a CUDA graph, with more, with many, and those of an opening burst.
constexpr std::size_t kind_count = 5;

std::size_t kind_of(const Work& work, Stretch stretch) {
  if (work.prefill_tokens <= 0) return 0;
  if (stretch == Stretch::opening) return 4;
  const double tokens = work.prefill_tokens + work.decodes;
  return tokens <= Constants().graph_tokens ? 1 : tokens <= 4 * Constants().graph_tokens ? 2 : 3;
}

}  // namespace

StepMix::StepMix(const ServiceModel& model, const MeanLoad& load, std::optional<double> tpot_s)
    : load_(load),
      think_s_(model.script().think_s),
      measured_tpot_s_(tpot_s),
      tokens_per_step_(model.engine().tokens_per_step()),
      idle_w_(model.engine().idle_power_w().value_or(0)) {
  record(model, 1);
  if (tpot_s && (load.rate || think_s_ > 0)) {
    // Time per token grows at least in step with the slowdown, which brackets the one that is wanted.
    const auto excess = [&] { return simulation_.means.tpot_s / *tpot_s; };
    const double full_slowdown = load.rate ? 0.98 * model.max_rate() / *load.rate : 1e9;
    if (simulation_.means.overloaded) record(model, std::min(full_slowdown, 0.9));
    double quicker = slowdown_ / std::max(excess(), 1.0);
    double slower = std::min(slowdown_ / std::min(excess(), 1.0), std::max(full_slowdown, slowdown_));
    while (slower > 1.01 * quicker && (simulation_.means.overloaded || std::abs(excess() - 1) > 0.01)) {
      record(model, std::sqrt(quicker * slower));
      (simulation_.means.overloaded || excess() > 1 ? slower : quicker) = slowdown_;
    }
    if (simulation_.means.overloaded) record(model, 0.9 * quicker);
  }
  anchor_ = priced(model.engine(), simulation_.means.mean_step.seconds / slowdown_);
}

void StepMix::record(const ServiceModel& model, double slowdown) {
  slowdown_ = slowdown;
  kinds_.assign(kind_count, {});
  simulation_ = model.simulation(load_, slowdown, [&](const Stride& stride, Stretch stretch) {
    const std::size_t place = kind_of(stride.work, stretch);
    if (stretch == Stretch::other || (stretch == Stretch::opening && place == 0)) return;
    Kind& kind = kinds_[place];
    kind.steps += stride.steps;
    kind.decodes += stride.steps * std::max(stride.work.decodes + stride.stalled, 1e-6);
    kind.unanswered += stride.steps * stride.unanswered;
    for (const auto field : work_fields) kind.work.*field += stride.steps * (stride.work.*field);
  });
  for (Kind& kind : kinds_) {
    for (const auto field : work_fields) kind.work.*field /= std::max(kind.steps, 1.0);
  }
  const auto requests = static_cast<double>(simulation_.requests.size());
  Kind& burst = kinds_.back();
  burst.unanswered *= requests / load_.requests_per_client / std::max(simulation_.means.batch, 1.0);
  burst.steps = burst.decodes = 0;
  std::erase_if(kinds_, [&](const Kind& kind) { return kind.steps == 0 && kind.unanswered < 1e-3 * requests; });
}

StepMix::Prices StepMix::priced(const StepModel& engine, double step_s) const {
  Prices prices;
  double decodes = 0;
  double steps = 0;
  double seconds = 0;
  double joules = 0;
  for (const Kind& kind : kinds_) decodes += kind.decodes;
  for (const Kind& kind : kinds_) {
    const StepCost cost = engine.step(kind.work);
    prices.decoding.add(cost, kind.decodes / decodes);
    prices.unanswered_s += kind.unanswered * cost.seconds;
    if (&kind == kinds_.data()) prices.plain_step_s = cost.seconds;
    steps += kind.steps;
    seconds += kind.steps * cost.seconds;
    joules += kind.steps * cost.joules;
  }
  const double held_up = std::max(engine.streaming_s(simulation_.streamed) / (seconds / steps), 1.0);
  prices.decoding.add(StepCost(prices.decoding), held_up - 1);
  prices.unanswered_s *= held_up;
  prices.above_idle_w = joules / seconds - engine.idle_power_w().value_or(0);
  if (load_.backlogged) return prices;
  prices.frontend_s = engine.frontend_s(load_.input_len) +
                      simulation_.found_busy_share * engine.streaming_wait_s(simulation_.streamed, step_s);
  prices.pickup_s = simulation_.found_busy_share * std::max(engine.queue_steps(), 0.5) * prices.decoding.seconds;
  return prices;
}

Serving StepMix::under(const StepModel& engine) const {
  const Serving& was = simulation_.means;
  if (kinds_.empty()) return was;
  // The API server is as busy as the measured pace made it, whatever a step would now take.
  const Prices now = priced(engine, was.mean_step.seconds * measured_tpot_s_.value_or(was.tpot_s) / was.tpot_s);
  const auto change = [&](double now_s, double anchor_s) { return anchor_s > 0 ? now_s / (slowdown_ * anchor_s) : 1; };
  Serving means = was;
  const double pace = change(now.decoding.seconds, anchor_.decoding.seconds);
  means.tpot_s *= pace * tokens_per_step_ / engine.tokens_per_step();
  means.decode_step_s *= change(now.plain_step_s, anchor_.plain_step_s);
  means.mean_step = {};
  means.mean_step.add(now.decoding, was.mean_step.seconds * pace / now.decoding.seconds);

  const double in_engine = change(now.unanswered_s, anchor_.unanswered_s);
  const double outside_s = std::min(simulation_.frontend_s, was.steady_ttft_s);
  const double later_s = outside_s * (change(now.frontend_s, anchor_.frontend_s) - in_engine) + now.pickup_s -
                         slowdown_ * pace * anchor_.pickup_s;
  for (double* ttft_s : {&means.ttft_s, &means.steady_ttft_s})
    *ttft_s = std::max(*ttft_s * in_engine + later_s, 0.1 * *ttft_s * in_engine);
  means.e2e_s = means.ttft_s + (load_.output_len - 1) * means.tpot_s;
  if (!load_.rate) {
    const auto cycle_s = [&](const Serving& of) {
      return of.steady_ttft_s + (load_.output_len - 1) * of.tpot_s + think_s_;
    };
    means.requests_per_s *= cycle_s(was) / cycle_s(means);
    means.output_tokens_per_s *= cycle_s(was) / cycle_s(means);
  }
  if (was.power_w && idle_w_ > 0 && anchor_.above_idle_w > 0) {
    means.idle_power_w = *was.idle_power_w * *engine.idle_power_w() / idle_w_;
    means.power_w = *means.idle_power_w + (*was.power_w - *was.idle_power_w) * now.above_idle_w / anchor_.above_idle_w;
  }
  return means;
}

}  // namespace tokwatt::planner
