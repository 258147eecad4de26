#include "planner/search/bands.hpp"

#include <algorithm>
#include <limits>

#include "planner/search/evidence.hpp"
#include "planner/search/pools_evidence.hpp"

namespace tokwatt::planner {
namespace {

/// A server that keeps up delivers what is offered, and draws more for it the slower it is. The errors were measured
/// on closed loops, where a slower server is simply offered less.
template <typename Model>
void pass_through_queue(ByQuantity<Band>& bands, const Plan& plan, const Model& model, const Accuracy& accuracy) {
  const std::optional<Errors>& step = accuracy[Quantity::tpot];
  if (!step) return;
  const Serving& serving = plan.serving;
  const Serving slow = model.serve(plan.workload, step->high);
  const Serving quick = model.serve(plan.workload, step->low);
  if (auto& tpot = bands[Quantity::tpot]) {
    tpot->low = std::min(tpot->low, quick.tpot_s * 1e3);
    tpot->high = std::max(tpot->high, slow.tpot_s * 1e3);
  }
  if (auto& ttft = bands[Quantity::ttft]) {
    // A first token has errors of its own, beyond those of the steps.
    const Errors& own = *accuracy[Quantity::ttft];
    if (!quick.overloaded) ttft->low = std::min(ttft->low, quick.ttft_s * 1e3 * std::min(own.low / step->low, 1.0));
    ttft->high = slow.overloaded ? std::numeric_limits<double>::infinity()
                                 : std::max(ttft->high, slow.ttft_s * 1e3 * std::max(own.high / step->high, 1.0));
  }
  auto& rate = bands[Quantity::output_rate];
  if (!rate || serving.overloaded) return;
  rate->low = std::min(slow.output_tokens_per_s, serving.output_tokens_per_s);
  rate->high = std::max(quick.output_tokens_per_s, serving.output_tokens_per_s);
  if (plan.workload.rate && !slow.overloaded) rate.reset();
}

double most_power_w(const Deployment& deployment) {
  const catalog::Hardware& hardware = deployment.hardware;
  return hardware.gpus() * deployment.settings.power_limit_w.value_or(hardware.gpu.tdp_w.value.value_or(0));
}

template <typename Model>
ByQuantity<Band> bands_from(const Plan& plan, const Model& model, const Accuracy& accuracy, double limit_w) {
  const ByQuantity<double> values = quantities_of(plan);
  ByQuantity<Band> bands;
  for (const Quantity quantity : banded_quantities) {
    const std::optional<Errors>& errors = accuracy[quantity];
    if (values[quantity] && errors)
      bands[quantity] = Band{*values[quantity] * errors->low, *values[quantity] * errors->high, errors->median};
  }
  // What the pool lacks or gains is what the weights and the rest gain or lack, so a small pool is the less sure.
  if (auto& pool = bands[Quantity::kv_pool]; pool && bands[Quantity::weights]) {
    const double total_gib = plan.memory.worst.kv_pool_gib + plan.memory.worst.weights_gib;
    pool->low = std::max(std::min(pool->low, total_gib - bands[Quantity::weights]->high), 0.0);
    pool->high = std::max(pool->high, total_gib - bands[Quantity::weights]->low);
  }
  if (plan.workload.rate || model.script().think_s > 0) pass_through_queue(bands, plan, model, accuracy);
  if (auto& power = bands[Quantity::power]) {
    const double most_w = std::max(*plan.serving.power_w, limit_w);
    power->high = std::min(power->high, most_w);
    if (auto& energy = bands[Quantity::j_per_token]; energy && plan.workload.rate && !bands[Quantity::output_rate])
      energy->high = std::min(energy->high, most_w / plan.serving.output_tokens_per_s);
  }
  return bands;
}

}  // namespace

const Accuracy& accuracy_for(const ConstantSet& constants, const Deployment& deployment, double batch, double context) {
  const bool covered = constants.coverage.departures(deployment, batch, context).empty();
  const auto own = constants.by_software.find(software_of(deployment));
  if (own == constants.by_software.end()) return covered ? constants.accuracy : constants.accuracy_elsewhere;
  const bool measured = covered && evidence_for(constants, deployment).support == Support::measured;
  return measured ? own->second.accuracy : own->second.elsewhere;
}

ByQuantity<Band> bands_of(const Plan& plan, const ServiceModel& model, const ConstantSet& constants) {
  return bands_from(plan, model, accuracy_for(constants, plan.deployment, plan.serving.batch, plan.workload.context()),
                    most_power_w(plan.deployment));
}

ByQuantity<Band> bands_of(const Plan& plan, const PoolsModel& model, const ConstantSet& constants) {
  const Pools& pools = model.pools();
  return bands_from(plan, model, pools_accuracy(constants, plan.deployment),
                    pools.prefill.workers * most_power_w(pools.prefill.worker) +
                        pools.decode.workers * most_power_w(pools.decode.worker));
}

}  // namespace tokwatt::planner
