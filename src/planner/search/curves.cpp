#include "planner/search/curves.hpp"

#include <algorithm>

#include "planner/search/pools_plan.hpp"

namespace tokwatt::planner {
namespace {

/// Two to a doubling, with the workload's own length among them.
std::vector<int> lengths_up_to(int longest, int own) {
  std::set<int> lengths{own, longest};
  for (int length = 128; length < longest; length *= 2)
    lengths.insert({length, std::min(length + length / 2, longest)});
  return {lengths.begin(), lengths.end()};
}

template <typename Model>
std::vector<LoadPoint> load_points(const Model& model, const Inputs& inputs, MeanLoad workload, int gpus) {
  std::vector<LoadPoint> points;
  for (const double share : {0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95}) {
    workload.rate = share * model.max_rate();
    const Serving serving = model.serve(workload);
    points.push_back({*workload.rate, serving, cost_per_million_tokens(inputs.request, serving, gpus)});
  }
  return points;
}

}  // namespace

double decode_tokens_per_s(const StepModel& engine, int replicas, double concurrency, double context) {
  const double decodes = std::max(concurrency / replicas, 1.0);
  return concurrency * engine.tokens_per_step() / engine.step({decodes, context}).seconds;
}

Curves curves(const Inputs& inputs, const Plan& plan) {
  const Deployment& deployment = plan.deployment;
  const Constants& constants = inputs.constants.values;
  const StepModel engine(deployment, constants);
  const PoolsModel* pools = plan.pools ? &plan.pools->model : nullptr;
  const StepModel& reader = pools != nullptr ? pools->prefill().worker.model().engine() : engine;
  const int replicas = deployment.layout.dp * (pools != nullptr ? pools->decode().count : 1);
  Curves curves{.contexts =
                    lengths_up_to(deployment.settings.max_model_len, static_cast<int>(plan.workload.input_len))};
  for (int concurrency = 1; concurrency <= 256; concurrency *= 2) {
    DecodeCurve curve{concurrency};
    const int on_fullest_replica = (concurrency + replicas - 1) / replicas;
    for (const int context : curves.contexts) {
      const bool runs = on_fullest_replica <= running_limit(deployment, plan.memory, context);
      curve.tokens_per_s.push_back(runs ? std::optional(decode_tokens_per_s(engine, replicas, concurrency, context))
                                        : std::nullopt);
    }
    curves.decode.push_back(curve);
  }
  for (const int tokens : curves.contexts) {
    const double beside = pools != nullptr ? 0 : plan.serving.batch - 1;
    const StepCost in_service = prefill_cost(reader, tokens, beside, plan.workload.context());
    curves.prefill.push_back(
        {tokens, tokens / prefill_cost(reader, tokens).seconds, reader.frontend_s(tokens) + in_service.seconds});
  }
  curves.load = pools != nullptr ? load_points(*pools, inputs, plan.workload, pools->gpus())
                                 : load_points(ServiceModel(deployment, constants, plan.workload), inputs,
                                               plan.workload, deployment.hardware.gpus());
  return curves;
}

}  // namespace tokwatt::planner
