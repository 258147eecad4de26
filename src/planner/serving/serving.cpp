#include "planner/serving/serving.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "planner/serving/service_model.hpp"

namespace tokwatt::planner {

std::string load_name(const MeanLoad& workload) {
  std::string load = workload.rate ? formatted("{:g} {}/s", *workload.rate, workload.unit())
                                   : formatted("concurrency {:g}", workload.concurrency);
  if (workload.cap) load += formatted(", at most {:g} at once", *workload.cap);
  if (workload.turns > 1)
    load += formatted(", {:.3g} turns of a mean", workload.turns);
  else
    load += ",";
  return formatted("{} {:.0f} + {:.0f} tokens", load, workload.input_len, workload.output_len);
}

std::optional<double> Serving::j_per_token() const {
  if (!power_w) return std::nullopt;
  return *power_w / output_tokens_per_s;
}

std::optional<double> Serving::j_per_request() const {
  if (!power_w) return std::nullopt;
  return *power_w / requests_per_s;
}

Serving serve(const Deployment& deployment, const Constants& constants, const MeanLoad& workload) {
  return ServiceModel(deployment, constants, workload).serve(workload);
}

double max_rate(const Deployment& deployment, const Constants& constants, const MeanLoad& workload) {
  return ServiceModel(deployment, constants, workload).max_rate();
}

std::function<Pace(double running)> pace_of(const Deployment& deployment, const Constants& constants,
                                            const MeanLoad& workload) {
  return [model = ServiceModel(deployment, constants, workload), workload](double running) {
    const Serving serving =
        model.closed_loop({.clients = std::max(std::round(running), 1.0), .backlogged = true}).means;
    const StepModel& engine = model.engine();
    StepCost prompt = engine.step({running - 1, workload.context(), workload.input_len, workload.input_len / 2});
    prompt.add(engine.step({running - 1, workload.context()}), -1);
    return Pace{.decode_step_s = serving.decode_step_s,
                .mean_step = serving.mean_step,
                .decoding_s = serving.e2e_s - serving.ttft_s,
                .prefill_s = serving.ttft_s,
                .prompt_s = prompt.seconds,
                .prompt_j = prompt.joules,
                .power_w = serving.power_w.value_or(0)};
  };
}

StepCost prefill_cost(const StepModel& engine, double input_len, double decodes, double context) {
  const double chunks = std::ceil(input_len / engine.prefill_budget(decodes));
  StepCost cost;
  cost.add(engine.step({decodes, context, input_len / chunks, input_len / 2}), chunks);
  return cost;
}

}  // namespace tokwatt::planner
