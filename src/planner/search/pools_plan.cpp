#include "planner/search/pools_plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text_table.hpp"
#include "planner/cost/release.hpp"
#include "planner/engines/pool_launch.hpp"
#include "planner/search/bands.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/limits.hpp"
#include "planner/search/plan_warnings.hpp"
#include "planner/search/pool_flags.hpp"
#include "planner/search/pools_evidence.hpp"

namespace tokwatt::planner {
namespace {

PoolsModel model_for(const Pools& pools, const Constants& constants, Scripts& scripts) {
  const MeanLoad& load = scripts.workload();
  const Worker decode(pools.decode.worker, constants, scripts);
  double tpot_s = 0;
  if (decode.model().script().has_later_turns()) {
    const int workers = pools.decode.workers;
    tpot_s = (load.rate ? decode.at_rate(*load.rate / workers) : decode.with_clients(load.concurrency / workers))
                 .means.tpot_s;
  }
  const Worker prefill(pools.prefill.worker, constants, scripts, usual_requests, tpot_s);
  return {{prefill, pools.prefill.workers}, {decode, pools.decode.workers}, pools.node};
}

/// More workers may not fit beside the others, and may then fill the network.
std::string with_more_workers(const PoolsModel& model, PoolStage stage, int count, const char* unit) {
  PoolsModel::Workers prefill = model.prefill();
  PoolsModel::Workers decode = model.decode();
  (stage == PoolStage::prefill ? prefill : decode).count = count;
  const std::string remedy = formatted(" {} {} workers would keep up with it", count, name_of(stage));
  try {
    const PoolsModel larger(prefill, decode, model.pools().node);
    if (larger.narrowest() != PoolStage::kv_transfer) return remedy + ".";
    return formatted("{}, but moving the KV cache would limit them to {} {}/s.", remedy, figure_text(larger.max_rate()),
                     unit);
  } catch (const MissingValue&) {
    return remedy + ", on more than one node.";
  }
}

Constraint narrowest_stage(const PoolsModel& model, const char* unit) {
  const PoolStage stage = model.narrowest();
  if (stage == PoolStage::kv_transfer) {
    return {"kv_transfer", formatted("Moving the KV cache limits it, before either pool is full. A faster {} or a "
                                     "narrower --kv lifts that.",
                                     model.transfer().over_network ? "--nic and --fabric, more --nics" : "--link")};
  }
  const bool prefill = stage == PoolStage::prefill;
  const PoolStage other = prefill ? PoolStage::decode : PoolStage::prefill;
  const int workers = (prefill ? model.prefill() : model.decode()).count;
  const double even = std::round(workers * model.max_rate(other) / model.max_rate());
  const std::string remedy =
      even > workers ? with_more_workers(model, stage, static_cast<int>(std::min(even, 1e6)), unit) : "";
  return {formatted("{}_pool", name_of(stage)),
          formatted("The {} pool fills first; the {} pool could serve {} {}/s.{}", name_of(stage), name_of(other),
                    figure_text(model.max_rate(other)), unit, remedy)};
}

std::vector<Constraint> pools_limits(const PoolsModel& model, Scripts& scripts, const Constants& constants) {
  std::vector<Constraint> limits{narrowest_stage(model, scripts.workload().unit())};
  const auto of_worker = [&](const Worker& worker) {
    std::vector<Constraint> own = limits_of({.deployment = worker.deployment()}, worker.model(), scripts, constants);
    for (Constraint& limit : own)
      limit.message = formatted("Each {} worker: {}", name_of(worker.deployment().role), limit.message);
    return own;
  };
  // Only the prefill workers' cache saves work, and that they are full of prompts is no news.
  const std::vector<Constraint> of_prefill = of_worker(model.prefill().worker);
  limits.insert(limits.end(), of_prefill.begin(), of_prefill.end() - 1);
  limits.push_back(of_worker(model.decode().worker).back());
  return limits;
}

void limit_by_cap(Plan& plan, const PoolsModel& model) {
  const double cap = *plan.workload.cap;
  const double rate = model.serve({.concurrency = cap}).requests_per_s / model.script().mean_turns;
  if (rate < 0.95 * plan.max_rate) {
    plan.limits.insert(plan.limits.begin(),
                       {"cap", formatted("--max-concurrency {:g} is reached before either pool is full.", cap)});
  }
  plan.max_rate = std::min(plan.max_rate, rate);
}

void warn_of_pools(Plan& plan, const Inputs& inputs) {
  const PoolsPlan& pools = *plan.pools;
  const Pools& layout = pools.model.pools();
  for (const Pool* pool : {&layout.prefill, &layout.decode}) {
    const Role role = pool->worker.role;
    Plan worker{.deployment = pool->worker,
                .memory = role == Role::prefill ? pools.prefill_memory : plan.memory,
                .serving = plan.serving};
    warn_of_deployment(worker, read_pool_flag(inputs.request, role).request, inputs.constants.values);
    for (Warning& warning : worker.warnings) {
      const auto same = [&](const Warning& said) { return said.message == warning.message; };
      if (std::none_of(plan.warnings.begin(), plan.warnings.end(), same)) plan.warnings.push_back(std::move(warning));
    }
  }
  if (const auto doubt = pairing_doubt(layout)) plan.warnings.push_back({"may_not_start", *doubt + "."});
  const bool waits_for_prefill = pools.simulation.prefill.waiting >= pools.simulation.decode.waiting;
  warn_of_load(plan, inputs.constants,
               waits_for_prefill ? "the prefill pool" : awaited_text(pools.simulation.whole.awaited),
               pools.model.script());
}

}  // namespace

double PoolsPlan::utilization(PoolStage stage) const {
  const double rate = simulation.whole.means.requests_per_s / model.script().mean_turns;
  return std::min(rate / model.max_rate(stage), 1.0);
}

Plan plan_pools(const Inputs& inputs) {
  const Constants& constants = inputs.constants.values;
  const Pools layout = startable_pools(inputs);
  const Deployment& decode = layout.decode.worker;
  Plan plan{.deployment = decode, .workload = workload_of(inputs), .memory = memory_map(decode, constants)};
  plan.vllm_minor = vllm_minor(constants, decode.settings);
  Scripts scripts(plan.workload);
  const PoolsModel model = model_for(layout, constants, scripts);
  PoolsSimulation simulation = model.simulation(plan.workload);
  plan.serving = simulation.whole.means;
  plan.pools = std::make_shared<const PoolsPlan>(
      PoolsPlan{model, std::move(simulation), memory_map(layout.prefill.worker, constants)});

  const ServiceModel& decoding = model.decode().worker.model();
  plan.max_rate = std::max(model.max_rate(), plan.serving.requests_per_s / decoding.script().mean_turns);
  plan.cost = cost_per_million_tokens(inputs.request, plan.serving, layout.gpus());
  const Work batch{plan.serving.batch, plan.workload.context()};
  plan.decode = decoding.engine().step(batch);
  plan.prefill = prefill_cost(model.prefill().worker.model().engine(), plan.workload.input_len);
  const StepModel at_best(decode, lossless(constants));
  plan.hardware_limit_tpot_s = at_best.step(batch).seconds / at_best.tokens_per_step();
  plan.bands = bands_of(plan, model, inputs.constants);
  plan.measure = measure_command(decode, plan.workload, inputs.request);
  plan.limits = pools_limits(model, scripts, constants);
  if (plan.workload.cap) limit_by_cap(plan, model);

  plan.warnings = constants_warnings(inputs.constants);
  plan.warnings.insert(plan.warnings.end(), inputs.model.warnings.begin(), inputs.model.warnings.end());
  warn_of_pools(plan, inputs);
  return plan;
}

int total_gpus(const Plan& plan) { return plan.pools ? plan.pools->model.gpus() : plan.deployment.hardware.gpus(); }

std::vector<LaunchStep> launch_steps(const Plan& plan, const Constants& constants) {
  return plan.pools ? pool_launch_steps(plan.pools->model.pools(), constants)
                    : launch_steps(plan.deployment, constants);
}

Evidence evidence_for(const ConstantSet& constants, const Plan& plan) {
  return plan.pools ? pools_evidence(constants, plan.deployment) : evidence_for(constants, plan.deployment);
}

}  // namespace tokwatt::planner
