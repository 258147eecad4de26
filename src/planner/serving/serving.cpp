#include "planner/serving/serving.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/format.hpp"

namespace tokwatt::planner {
namespace {

class Replica {
 public:
  Replica(const Deployment& deployment, const Constants& constants, const MeanLoad& workload)
      : engine(deployment, constants),
        limit(std::max(running_limit(deployment, memory_map(deployment, constants), workload.context()), 1.0)),
        load_(workload),
        steps_((workload.output_len - 1) / engine.tokens_per_step()) {
    // A step's token budget lets in only so many prompts, and each then stays for its steps. Any more requests wait.
    const Settings& settings = deployment.settings;
    const double admitted_per_step =
        settings.max_num_batched_tokens / (workload.input_len + steps_ * (1 + settings.mtp));
    limit = std::min(limit, deployment.layout.pp * std::ceil((steps_ + 1) * admitted_per_step));
  }

  [[nodiscard]] Pace pace(double running) const {
    const double others = running - 1;
    const double lanes = engine.micro_batches(others);
    const StepCost decode = engine.step({running, load_.context()});

    // Other requests' prompts arrive as they finish. Those that arrive during one step are read together.
    const double prompts_per_step = others / std::max(steps_, 1.0) / lanes;
    const double together = prompts_per_step > 0 ? prompts_per_step / -std::expm1(-prompts_per_step) : 1;
    const double budget = engine.prefill_budget(others);
    const double chunks = std::max(std::ceil(load_.input_len / budget), together * load_.input_len / budget);
    const double chunk_tokens = together * load_.input_len / chunks;
    StepCost added = engine.step({others, load_.context(), chunk_tokens, load_.input_len / 2});
    const double chunk_s = added.seconds;
    const double most_w = std::max(added.joules / chunk_s, decode.joules / decode.seconds);
    added.add(engine.step({others, load_.context()}), -1);

    Pace pace{.decode_step_s = decode.seconds, .mean_step = decode, .prefill_s = chunks * chunk_s};
    pace.mean_step.add(added, std::min(prompts_per_step * chunks / together, 1.0));
    pace.decoding_s = steps_ * pace.mean_step.seconds;
    pace.prompt_s = added.seconds * chunks / together / lanes;
    pace.prompt_j = added.joules * chunks / together / lanes;
    // When every step is full of prompts, the rest of them wait.
    const double full_steps_s = others * chunks * chunk_s / together / lanes;
    pace.prefill_s = std::max(pace.prefill_s, std::max(full_steps_s, running * pace.prompt_s) - pace.decoding_s);
    pace.power_w = std::min(most_w, (steps_ * decode.joules + running * pace.prompt_j) /
                                        (steps_ * decode.seconds + running * pace.prompt_s));
    return pace;
  }

  /// Of a client that finds the replica busy. It comes back as a step begins, half a step sooner than a random arrival.
  [[nodiscard]] double pickup_s(const Pace& pace) const {
    // It cannot wait for more steps than another request takes.
    return std::min(engine.queue_steps() + 0.5, steps_ + 0.5) * pace.mean_step.seconds;
  }

  /// The mean wait of `clients` that start at once, while the prompts ahead are read in full chunks.
  [[nodiscard]] double burst_s(double clients) const {
    if (clients <= 1) return 0;
    const double chunk_tokens = std::min(engine.prefill_budget(0), clients * load_.input_len);
    const double chunk_s =
        engine.step({0, 0, chunk_tokens, load_.input_len / 2}).seconds / engine.micro_batches(clients);
    return (clients - 1) / 2 * load_.input_len / chunk_tokens * chunk_s;
  }

  StepModel engine;
  double limit;  ///< of running requests

 private:
  MeanLoad load_;
  double steps_;
};

/// Clients that are waiting for a first token are not decoding, so the batch and the wait settle together.
Serving closed_loop(const Replica& replica, const MeanLoad& workload, double clients) {
  constexpr int rounds = 3;
  const double slots = std::min(clients, replica.limit);
  const double burst_s = replica.burst_s(slots) / workload.requests_per_client;
  const double frontend_s = replica.engine.frontend_s(workload.input_len);
  double batch = slots;
  Pace pace;
  double wait_s = 0;
  for (int round = 0; round < rounds; ++round) {
    if (round > 0) batch = std::min(1 + (clients - 1) * pace.service_s() / (pace.service_s() + wait_s), slots);
    pace = replica.pace(batch);
    wait_s = frontend_s + std::min(slots - 1, 1.0) * replica.pickup_s(pace) + burst_s;
  }
  // A client takes no place while it is on its way, so with a queue the places alone set the pace.
  const double cycle_s = std::max(wait_s + pace.service_s(), pace.service_s() * clients / slots);
  const double queued_s = cycle_s - wait_s - pace.service_s();
  // A lone client leaves the GPU idle between its requests.
  const double idle_share = std::pow(wait_s / cycle_s, clients);
  return {.tpot_s = pace.mean_step.seconds / replica.engine.tokens_per_step(),
          .decode_step_s = pace.decode_step_s,
          .ttft_s = queued_s + wait_s + pace.prefill_s,
          .steady_ttft_s = queued_s + wait_s - burst_s + pace.prefill_s,
          .requests_per_s = clients / cycle_s,
          .batch = batch,
          .running = slots,
          .waiting = clients - slots,
          .power_w = (1 - idle_share) * pace.power_w + idle_share * replica.engine.idle_power_w().value_or(0),
          .mean_step = pace.mean_step};
}

Serving at_full_load(const Replica& replica) {
  const Pace pace = replica.pace(replica.limit);
  return {.tpot_s = pace.mean_step.seconds / replica.engine.tokens_per_step(),
          .decode_step_s = pace.decode_step_s,
          .requests_per_s = replica.limit / pace.service_s(),
          .batch = replica.limit,
          .running = replica.limit,
          .overloaded = true,
          .power_w = pace.power_w,
          .mean_step = pace.mean_step};
}

/// The number of running requests is a birth-death chain: they arrive at `rate`, and n of them finish at n over their
/// service time. Requests share the GPU equally, so its means hold for any distribution of lengths.
Serving open_loop(const Replica& replica, const MeanLoad& workload, double rate) {
  const Serving full = at_full_load(replica);
  if (rate >= full.requests_per_s) return full;

  struct State {
    double running;
    double log_weight;
    Pace pace;
  };
  constexpr double negligible_log_weight = 40;
  std::vector<State> states;
  double log_weight = 0;
  double peak = 0;
  for (int count = 1; count < replica.limit + 1 && (count == 1 || log_weight > peak - negligible_log_weight); ++count) {
    const double running = std::min<double>(count, replica.limit);
    const Pace pace = replica.pace(running);
    log_weight += std::log(rate * pace.service_s() / running);
    peak = std::max(peak, log_weight);
    states.push_back({running, log_weight, pace});
  }
  // Past the limit the chain goes on geometrically, with the same requests running and the rest waiting.
  const double load = rate / full.requests_per_s;
  const double full_weight = std::exp(states.back().log_weight - peak) / (1 - load);
  const double idle_weight = std::exp(-peak);

  Serving serving{.requests_per_s = rate};
  double total = idle_weight;
  double joules_per_s = idle_weight * replica.engine.idle_power_w().value_or(0);
  double finishing = 0;
  double prefill_s = 0;
  double prompt_s = 0;
  for (const State& state : states) {
    const double weight = &state == &states.back() ? full_weight : std::exp(state.log_weight - peak);
    const double finishes = weight * state.running / state.pace.service_s();
    total += weight;
    finishing += finishes;
    joules_per_s += weight * state.pace.power_w;
    serving.running += weight * state.running;
    serving.batch += finishes * state.running;
    serving.decode_step_s += finishes * state.pace.decode_step_s;
    serving.mean_step.add(state.pace.mean_step, finishes);
    prefill_s += finishes * (state.pace.prefill_s +
                             (state.running > 1 ? replica.engine.queue_steps() * state.pace.decode_step_s : 0));
    prompt_s += finishes * state.pace.prompt_s;
  }
  StepCost mean_step;
  mean_step.add(serving.mean_step, 1 / finishing);
  serving.mean_step = mean_step;
  serving.tpot_s = mean_step.seconds / replica.engine.tokens_per_step();
  serving.decode_step_s /= finishing;
  serving.batch /= finishing;
  serving.running /= total;
  serving.waiting = full_weight / total * load / (1 - load);
  serving.power_w = joules_per_s / total;

  // Prompts are read one after another: an M/D/1 queue.
  const double prompt_load = std::min(rate * prompt_s / finishing, load);
  const double prompts_ahead_s = prompt_load * prompt_s / finishing / (2 * (1 - prompt_load));
  serving.ttft_s =
      replica.engine.frontend_s(workload.input_len) + serving.waiting / rate + prompts_ahead_s + prefill_s / finishing;
  serving.steady_ttft_s = serving.ttft_s;
  return serving;
}

}  // namespace

std::string load_name(const MeanLoad& workload) {
  const std::string load =
      workload.rate ? formatted("{:g} req/s", *workload.rate) : formatted("concurrency {:g}", workload.concurrency);
  return formatted("{}, {:.0f} + {:.0f} tokens", load, workload.input_len, workload.output_len);
}

std::optional<double> Serving::j_per_token() const {
  if (!power_w) return std::nullopt;
  return *power_w / output_tokens_per_s;
}

Serving serve(const Deployment& deployment, const Constants& constants, const MeanLoad& workload) {
  const Replica replica(deployment, constants, workload);
  const double replicas = deployment.layout.dp;
  const double busy = workload.rate ? replicas : std::min(workload.concurrency, replicas);
  Serving serving = workload.rate ? open_loop(replica, workload, *workload.rate / busy)
                                  : closed_loop(replica, workload, workload.concurrency / busy);
  serving.decodes = workload.output_len > 1;
  serving.e2e_s = serving.ttft_s + (workload.output_len - 1) * serving.tpot_s;
  serving.requests_per_s *= busy;
  serving.output_tokens_per_s = serving.requests_per_s * workload.output_len;
  serving.running *= busy;
  serving.waiting *= busy;
  if (const auto idle_w = replica.engine.idle_power_w()) {
    // Expert-parallel ranks step together, with or without requests of their own.
    const double drawing = deployment.layout.ep ? replicas : busy;
    serving.power_w = *serving.power_w * drawing + *idle_w * (replicas - drawing);
    serving.idle_power_w = *idle_w * replicas;
  } else {
    serving.power_w.reset();
  }
  return serving;
}

double max_rate(const Deployment& deployment, const Constants& constants, const MeanLoad& workload) {
  return at_full_load(Replica(deployment, constants, workload)).requests_per_s * deployment.layout.dp;
}

std::function<Pace(double running)> pace_of(const Deployment& deployment, const Constants& constants,
                                            const MeanLoad& workload) {
  return [replica = Replica(deployment, constants, workload)](double running) { return replica.pace(running); };
}

StepCost prefill_cost(const StepModel& engine, double input_len, double decodes, double context) {
  const double chunks = std::ceil(input_len / engine.prefill_budget(decodes));
  StepCost cost;
  cost.add(engine.step({decodes, context, input_len / chunks, input_len / 2}), chunks);
  return cost;
}

}  // namespace tokwatt::planner
