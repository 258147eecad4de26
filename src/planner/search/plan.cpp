#include "planner/search/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/shell.hpp"
#include "planner/cost/release.hpp"
#include "planner/search/bands.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/limits.hpp"
#include "planner/search/power_flags.hpp"
#include "planner/serving/step_mix.hpp"

namespace tokwatt::planner {
namespace {

std::string refusal_message(const Obstacle& obstacle, const std::optional<Question>& nearest) {
  if (obstacle.in_any_layout) return obstacle.reason + ".";
  if (!nearest)
    return formatted("{}. No layout of up to 1024 such GPUs works: try narrower --weights or a larger GPU.",
                     obstacle.reason);
  return formatted("{}. The nearest that works: {}", obstacle.reason, command_line(words_of(*nearest)));
}

bool has_widened_weights(const Deployment& deployment) {
  for (const catalog::LayerGroup& group : deployment.model.layers) {
    if (widened(group.experts.each, deployment)) return true;
    for (const catalog::Weights& weights : group.dense) {
      if (widened(weights, deployment)) return true;
    }
  }
  return false;
}

void warn_of_deployment(Plan& plan, const Question& request, const Constants& constants) {
  const Deployment& deployment = plan.deployment;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const Settings& settings = deployment.settings;
  const auto warn = [&](const char* code, std::string message) { plan.warnings.push_back({code, std::move(message)}); };
  if (const auto doubt = start_doubt(deployment, constants))
    warn("may_not_start", *doubt + ". Check it, or see `tokwatt compare`.");
  if (deployment.hardware.gpus_per_box > usual_box) {
    warn("oversized_box", formatted("Boxes of {} GPUs are rare, and this one has its fast link between them all. "
                                    "For boxes of {} on a network, pass --gpus {} and --boxes.",
                                    deployment.hardware.gpus_per_box, usual_box, usual_box));
  }
  add_power_cautions(plan.warnings, gpu, request);
  for (Warning& warning : power_limit_warnings(deployment, request)) plan.warnings.push_back(std::move(warning));
  if (!gpu.usable_gib.value) {
    warn("nameplate_memory",
         formatted("The memory that software sees on the {} is not known, so its nameplate {:g} GB stands, as GiB. "
                   "Set it with --set gpu.usable_gib=VALUE.",
                   gpu.name, plan.memory.total_gib));
  }
  if (has_widened_weights(deployment)) {
    warn("weights_widened", formatted("The {} weights save memory here, but are multiplied at 16-bit rates.",
                                      catalog::name_of(deployment.model.format)));
  }
  if (settings.engine == EngineId::vllm && !catalog::is_16_bit(settings.kv) && settings.kv != catalog::Format::fp8) {
    warn("kv_format",
         formatted("Check that your vLLM can keep its KV cache in {}: older ones offer only 16 bits and fp8.{}",
                   catalog::name_of(settings.kv),
                   settings.kv == catalog::Format::mxfp4 ? " The command asks for int4, which is as large." : ""));
  }
  if (context_lowered(deployment, request)) {
    warn("max_model_len_lowered",
         formatted("The model's {} tokens of context do not fit with a margin, so --max-model-len is {}.",
                   *deployment.model.max_context, settings.max_model_len));
  }
  const int usual_seqs = std::min(usual_step_limits(deployment).max_num_seqs, settings.max_num_batched_tokens);
  if (!request.max_num_seqs && settings.max_num_seqs < usual_seqs) {
    warn("max_num_seqs_lowered", formatted("{} needs a block of recurrent state for each sequence, so --max-num-seqs "
                                           "is {} and not its default of {}.",
                                           engine_of(deployment).name, settings.max_num_seqs, usual_seqs));
  }
  const double spare_gib = plan.memory.total_gib - plan.memory.budget_gib;
  if (!settings.cuda_graph_gib && plan.memory.worst.cuda_graph_gib > spare_gib) {
    warn("cuda_graph_headroom",
         formatted("CUDA graphs take about {:.1f} GiB beyond the server's share, and {:.1f} is left. "
                   "Lower --gpu-memory-utilization.",
                   plan.memory.worst.cuda_graph_gib, spare_gib));
  }
  if (!plan.serving.power_w) {
    warn("power_unknown",
         formatted("missing: tdp_w ({}), so power and energy are unknown. Set it with --set gpu.tdp_w=VALUE.",
                   gpu.tdp_w.reason));
  }
}

const char* awaited_text(Awaited awaited) {
  if (awaited == Awaited::tokens) return "a step with tokens to spare under --max-num-batched-tokens";
  return awaited == Awaited::place ? "a place under --max-num-seqs" : "room in the KV pool";
}

void warn_of_load(Plan& plan, const ConstantSet& constants, Awaited awaited, const Script& script) {
  const Serving& serving = plan.serving;
  const MeanLoad& workload = plan.workload;
  const auto warn = [&](const char* code, std::string message) { plan.warnings.push_back({code, std::move(message)}); };
  if (serving.overloaded) {
    const std::string cause =
        *workload.rate >= plan.max_rate
            ? formatted("is more than the {:.3g} that this deployment can serve", plan.max_rate)
            : formatted(
                  "is so near the {:.3g} that this deployment can serve that a burst fills its KV pool, after which "
                  "it serves less",
                  plan.max_rate);
    warn("overloaded", formatted("{:g} {}/s {}, so the queue and TTFT grow without bound. The other figures are those "
                                 "at full load.",
                                 *workload.rate, workload.unit(), cause));
  } else if (serving.waiting >= 0.5 && serving.waiting >= 0.1 * serving.running) {
    warn("queued", formatted("{:.0f} requests run and {:.0f} wait for {}. TTFT includes the wait.", serving.running,
                             serving.waiting, awaited_text(awaited)));
  }
  if (const auto& ttft = plan.bands[Quantity::ttft]; ttft && std::isinf(ttft->high)) {
    warn("near_capacity",
         "At the slow end of the error band this load is more than the deployment can serve, so TTFT has no upper "
         "bound. Measure it before you rely on it.");
  }
  if (script.cut_share >= 0.005) {
    warn("cut_to_fit",
         formatted("{:.0f} % of {} outgrow the {} tokens of context, and are cut short there.", 100 * script.cut_share,
                   workload.turns > 1 ? "conversations" : "requests", plan.deployment.settings.max_model_len));
  }
  const auto departures = constants.coverage.departures(plan.deployment, serving.batch, plan.workload.context());
  if (!departures.empty()) {
    plan.warnings.push_back(
        {"outside_calibration",
         formatted("No measurement behind these constants has {}, so the error may be larger than its band. "
                   "`tokwatt measure --probe` and `tokwatt calibrate` fit them to your server.",
                   printable(joined(departures, ", or "), 1000))});
  }
}

void warn_of_capacity(Plan& plan, const ServiceModel& model) {
  const MeanLoad& workload = plan.workload;
  const int replicas = plan.deployment.layout.dp;
  const double backlogged_rate =
      replicas * model.capacity().backlogged.means.requests_per_s / model.script().mean_turns;
  if (workload.rate && !plan.serving.overloaded && backlogged_rate < 0.8 * plan.max_rate) {
    plan.warnings.push_back(
        {"capacity_fragile",
         formatted("The {:.3g} {}/s holds only for even load. Once a burst has filled the KV pool it serves {:.3g}, so "
                   "at any rate above that it may never catch up.",
                   plan.max_rate, workload.unit(), backlogged_rate)});
  }
  if (workload.cap && workload.rate && replicas > 1) {
    plan.warnings.push_back(
        {"cap_split", formatted("The client's one cap of {:g} is modelled as {:g} for each of {} replicas, so capacity "
                                "and TTFT may be far off where the cap is reached.",
                                *workload.cap, std::ceil(*workload.cap / replicas), replicas)});
  }
}

/// Which experts are visited and which drafts are accepted depends on the text, not on the engine.
double limit_tpot_s(const StepMix& mix, const Deployment& deployment, const Constants& constants) {
  const Constants lossless{.routing_skew = constants.routing_skew, .mtp_acceptance = constants.mtp_acceptance};
  return mix.under(StepModel(deployment, lossless)).tpot_s;
}

}  // namespace

Refusal::Refusal(Obstacle found, std::optional<Question> flags)
    : InputError(refusal_message(found, flags)), obstacle(std::move(found)), nearest(std::move(flags)) {}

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
    throw Refusal(*obstacle, nearest_that_works(inputs, deployment));
  }
  return deployment;
}

Plan plan(const Inputs& inputs) {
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
  warn_of_load(plan, inputs.constants, mix.simulation().awaited, model.script());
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
