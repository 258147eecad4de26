#include "planner/serving/worker.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::planner {
namespace {

/// A prefill worker gives only first tokens. It never sees an answer written, so it reads that with the next prompt.
std::shared_ptr<const Script> prompts_of(const Script& whole, double answer_tpot_s) {
  auto script = std::make_shared<Script>(whole);
  const auto count = static_cast<double>(whole.turns.size());
  for (std::size_t index = 0; index < whole.turns.size(); ++index) {
    Script::Turn& turn = script->turns[index];
    turn.output_tokens = 1;
    if (index == 0 || whole.turns[index - 1].conversation != turn.conversation) continue;
    const int unseen_tokens = whole.turns[index - 1].output_tokens - 1;
    turn.think_s += unseen_tokens * answer_tpot_s;
    script->think_s += unseen_tokens * answer_tpot_s / count;
    script->new_tokens += unseen_tokens / count;
  }
  script->output_tokens = 1;
  return script;
}

/// An estimate: only the two pools together show whether the limits are kept.
LatencyLimits part_of(const LatencyLimits& limits, Role role) {
  constexpr double prefill_share_of_ttft = 0.9;
  constexpr double prefill_share_of_e2e = 0.3;
  // A decode worker's wait for a slot is next to nothing until it is nearly full, so the shares may overlap.
  constexpr double decode_share_of_ttft = 0.5;
  constexpr double decode_share_of_e2e = 0.9;
  if (role == Role::prefill)
    return {.ttft_s = limits.scaled(prefill_share_of_ttft).ttft_s, .e2e_s = limits.scaled(prefill_share_of_e2e).e2e_s};
  return {limits.scaled(decode_share_of_ttft).ttft_s, limits.tpot_s, limits.scaled(decode_share_of_e2e).e2e_s};
}

}  // namespace

void multiply_totals(Serving& means, double copies) {
  for (double* total :
       {&means.requests_per_s, &means.output_tokens_per_s, &means.running, &means.waiting, &means.conversations})
    *total *= copies;
  for (std::optional<double>* watts : {&means.power_w, &means.idle_power_w}) {
    if (*watts) **watts *= copies;
  }
}

Worker::Worker(const Deployment& deployment, const Constants& constants, Scripts& scripts, int requests,
               double answer_tpot_s) {
  std::shared_ptr<const Script> script = scripts.for_model_len(deployment.settings.max_model_len);
  if (deployment.role == Role::prefill) script = prompts_of(*script, answer_tpot_s);
  const auto model = std::make_shared<const ServiceModel>(deployment, constants, script, requests,
                                                          scripts.workload().rate.has_value());
  const Tails tails(
      [model](std::optional<double> rate) {
        return rate ? model->open_loop({.rate = rate}) : model->closed_loop({.clients = 1});
      },
      [model] { return model->capacity().rate; });
  state_ = std::make_shared<State>(State{deployment, constants, model, tails});
}

double Worker::highest_rate(const LatencyLimits& limits, double share, double tolerance) const {
  return deployment().layout.dp *
         state_->tails.highest_rate(part_of(limits, deployment().role), (1 + share) / 2, tolerance);
}

Simulation Worker::at_rate(double rate, double slowdown) const {
  Simulation simulation = model().open_loop({.rate = rate / deployment().layout.dp, .slowdown = slowdown});
  multiply_totals(simulation.means, deployment().layout.dp);
  return simulation;
}

const Simulation& Worker::replica_with(double clients, double slowdown) const {
  const auto [place, fresh] = state_->by_clients.try_emplace({clients, slowdown});
  const int open = static_cast<int>(clients);
  if (!fresh) return place->second;
  const int answering = std::min(open, static_cast<int>(std::ceil(model().capacity().backlogged.means.running)));
  place->second = model().closed_loop({.clients = clients, .slowdown = slowdown, .open = open, .answering = answering});
  return place->second;
}

Simulation Worker::with_clients(double clients, double slowdown) const {
  const Layout& layout = deployment().layout;
  const double each = clients / layout.dp;
  const double more = std::ceil(each);
  Simulation simulation = replica_with(more, slowdown);
  Serving& means = simulation.means;
  // Expert-parallel ranks step together with the fullest, and draw power with or without requests of their own.
  const bool together = layout.ep && clients >= 1;
  if (more > 1 && !(together && layout.dp > 1)) {
    blend(means, replica_with(more - 1, slowdown).means, more - each);
  } else {
    const double working = layout.ep ? std::min(clients, 1.0) : each;
    const Serving full = means;
    multiply_totals(means, each / more);
    means.idle_power_w = full.idle_power_w;
    if (full.power_w) means.power_w = std::lerp(*full.idle_power_w, *full.power_w, working);
  }
  multiply_totals(means, layout.dp);
  return simulation;
}

}  // namespace tokwatt::planner
