#include "planner/search/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/shell.hpp"
#include "planner/cost/release.hpp"
#include "planner/search/bands.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/formats.hpp"
#include "planner/search/limits.hpp"
#include "planner/search/plan_warnings.hpp"
#include "planner/search/pool_flags.hpp"
#include "planner/search/pools_plan.hpp"
#include "planner/serving/step_mix.hpp"

namespace tokwatt::planner {
namespace {

std::string refusal_message(const Obstacle& obstacle, const std::optional<Question>& nearest,
                            std::optional<catalog::Format> format) {
  if (obstacle.in_any_layout) return obstacle.reason + ".";
  if (format) {
    const std::string smaller =
        formatted("{}. It fits as it is with --weights {}, which may change the model's quality.", obstacle.reason,
                  catalog::name_of(*format));
    return nearest ? formatted("{} The nearest that works: {}", smaller, command_line(words_of(*nearest))) : smaller;
  }
  if (!nearest)
    return formatted("{}. No layout of up to 1024 such GPUs works: try narrower --weights or a larger GPU.",
                     obstacle.reason);
  return formatted("{}. The nearest that works: {}", obstacle.reason, command_line(words_of(*nearest)));
}

double limit_tpot_s(const StepMix& mix, const Deployment& deployment, const Constants& constants) {
  return mix.under(StepModel(deployment, lossless(constants))).tpot_s;
}

}  // namespace

Refusal::Refusal(Obstacle found, std::optional<Question> flags, std::optional<catalog::Format> format)
    : InputError(refusal_message(found, flags, format)),
      obstacle(std::move(found)),
      nearest(std::move(flags)),
      narrower_weights(format) {}

Constants lossless(const Constants& constants) {
  // Which experts are visited and which drafts are accepted depends on the text, not on the engine.
  return {.routing_skew = constants.routing_skew,
          .mtp_acceptance = constants.mtp_acceptance,
          .mesh_step_us = constants.mesh_step_us};
}

std::optional<Cost> cost_per_million_tokens(const Question& prices, const Serving& serving, int gpus) {
  if (!prices.price_per_kwh && !prices.price_per_gpu_hour) return std::nullopt;
  if (prices.price_per_kwh && !serving.power_w) return std::nullopt;
  const double hours = 1e6 / serving.output_tokens_per_s / 3600;
  Cost cost;
  if (prices.price_per_kwh) cost.energy = *prices.price_per_kwh * hours * *serving.power_w / 1000;
  if (prices.price_per_gpu_hour) cost.hardware = *prices.price_per_gpu_hour * hours * gpus;
  cost.total = cost.energy.value_or(0) + cost.hardware.value_or(0);
  return cost;
}

Headroom headroom(const Deployment& deployment, const Constants& constants, MeanLoad workload, double batch,
                  double tpot_s) {
  workload.rate.reset();
  workload.concurrency = std::max(std::round(batch), 1.0) * deployment.layout.dp;
  workload.backlogged = true;
  return headroom(deployment, constants, workload, tpot_s);
}

Headroom headroom(const Deployment& deployment, const Constants& constants, const MeanLoad& workload, double tpot_s) {
  const ServiceModel model(deployment, constants, workload);
  const StepMix mix(model, workload, tpot_s);
  Headroom found{.limit_tpot_s = limit_tpot_s(mix, deployment, constants)};
  if (tpot_s < found.limit_tpot_s) return found;
  const Serving expected = mix.under(model.engine());
  StepCost step = expected.mean_step;
  step.by_limit_s[static_cast<std::size_t>(Limit::overhead)] += step.seconds * (tpot_s / expected.tpot_s - 1);
  found.bound = step.bound();
  return found;
}

Deployment startable_deployment(const Inputs& inputs) {
  Deployment deployment = deployment_of(inputs.request, inputs.model, inputs.catalog);
  if (auto obstacle = settle(deployment, inputs.request, inputs.constants.values)) {
    const std::optional<Question> nearest = nearest_that_works(inputs, deployment);
    const catalog::Hardware& hardware = deployment.hardware;
    if (nearest && *nearest->gpus * *nearest->boxes > std::max(*nearest->gpus, hardware.rack_gpus) &&
        hardware.network.nic.empty())
      obstacle->reason += ". Several such nodes also need a --nic, of those in `tokwatt catalog nics`";
    throw Refusal(*obstacle, nearest, obstacle->memory ? narrower_that_fits(inputs, deployment) : std::nullopt);
  }
  return deployment;
}

Plan plan(const Inputs& inputs) {
  if (asks_for_pools(inputs.request)) return plan_pools(inputs);
  const Constants& constants = inputs.constants.values;
  Plan plan{.deployment = startable_deployment(inputs), .workload = workload_of(inputs)};
  const Deployment& deployment = plan.deployment;
  plan.memory = memory_map(deployment, constants);
  plan.vllm_minor = vllm_minor(constants, deployment.settings);
  Scripts scripts(plan.workload);
  const ServiceModel model(deployment, constants, scripts);
  const StepMix mix(model, plan.workload);
  plan.serving = mix.simulation().means;
  plan.max_rate = model.max_rate();
  // Some closed loops fall into a rhythm that serves a little more than a backlog does.
  if (!plan.workload.rate)
    plan.max_rate = std::max(plan.max_rate, plan.serving.requests_per_s / model.script().mean_turns);
  plan.cost = cost_per_million_tokens(inputs.request, plan.serving, deployment.hardware.gpus());
  plan.decode = model.engine().step({plan.serving.batch, plan.workload.context()});
  plan.prefill = prefill_cost(model.engine(), plan.workload.input_len);
  plan.hardware_limit_tpot_s = limit_tpot_s(mix, deployment, constants);
  plan.bands = bands_of(plan, model, inputs.constants);
  plan.measure = measure_command(deployment, plan.workload, inputs.request);
  plan.limits = limits_of(plan, model, scripts, constants);

  plan.warnings = constants_warnings(inputs.constants);
  plan.warnings.insert(plan.warnings.end(), inputs.model.warnings.begin(), inputs.model.warnings.end());
  warn_of_deployment(plan, inputs.request, constants);
  warn_of_load(plan, inputs.constants, awaited_text(mix.simulation().awaited), model.script());
  warn_of_capacity(plan, model);
  return plan;
}

bool context_lowered(const Deployment& deployment, const Question& request) {
  return !request.max_model_len && deployment.settings.max_model_len < deployment.model.max_context;
}

void add_power_cautions(std::vector<Warning>& warnings, const catalog::Gpu& gpu, const Question& request) {
  const auto add = [&](const std::string& message) {
    const auto same = [&](const Warning& warning) { return warning.message == message; };
    if (std::none_of(warnings.begin(), warnings.end(), same)) warnings.push_back({"power_caution", message});
  };
  if (!gpu.power_caution.empty()) add(printable(gpu.power_caution, 1000));
  for (const std::string& setting : request.set) {
    if (setting.find(".tdp_w=") == std::string::npos) continue;
    add("tdp_w is a GPU's rated power. To lower the limit of one, which also slows it, give --power-limit.");
  }
}

std::vector<Warning> constants_warnings(const ConstantSet& constants) {
  std::vector<Warning> warnings;
  if (constants.simulated)
    warnings.push_back(
        {"simulated", "These constants were fitted to a simulated server: they say nothing of real hardware."});
  if (!constants.overridden.empty()) {
    warnings.push_back({"constants_overridden", formatted("The error bands were measured before {} was set.",
                                                          joined(constants.overridden, ", "))});
  }
  return warnings;
}

ByQuantity<double> quantities_of(const Serving& serving) {
  ByQuantity<double> values;
  if (serving.decodes) values[Quantity::tpot] = serving.tpot_s * 1e3;
  if (!serving.overloaded) values[Quantity::ttft] = serving.ttft_s * 1e3;
  values[Quantity::decode_step] = serving.decode_step_s * 1e3;
  values[Quantity::output_rate] = serving.output_tokens_per_s;
  values[Quantity::power] = serving.power_w;
  values[Quantity::idle_power] = serving.idle_power_w;
  values[Quantity::j_per_token] = serving.j_per_token();
  return values;
}

ByQuantity<double> quantities_of(const Plan& plan) {
  ByQuantity<double> values = quantities_of(plan.serving);
  values[Quantity::weights] = plan.memory.worst.weights_gib;
  values[Quantity::kv_pool] = plan.memory.worst.kv_pool_gib;
  return values;
}

}  // namespace tokwatt::planner
