#include "planner/search/plan_warnings.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "planner/search/power_flags.hpp"

namespace tokwatt::planner {
namespace {

bool has_widened_weights(const Deployment& deployment) {
  for (const catalog::LayerGroup& group : deployment.model.layers) {
    if (widened(group.experts.each, deployment)) return true;
    for (const catalog::Weights& weights : group.dense) {
      if (widened(weights, deployment)) return true;
    }
  }
  return false;
}

}  // namespace

void warn_of_deployment(Plan& plan, const Question& request, const Constants& constants) {
  const Deployment& deployment = plan.deployment;
  const catalog::Gpu& gpu = deployment.hardware.gpu;
  const Settings& settings = deployment.settings;
  const auto warn = [&](const char* code, std::string message) { plan.warnings.push_back({code, std::move(message)}); };
  if (const auto doubt = start_doubt(deployment, constants))
    warn("may_not_start", *doubt + ". Check it, or see `tokwatt compare`.");
  if (deployment.hardware.gpus_per_box > std::max(usual_box, deployment.hardware.rack_gpus)) {
    warn("oversized_box", formatted("Nodes of {} GPUs are rare, and this one has its fast link between them all. "
                                    "For nodes of {} on a network, pass --gpus {} and --nodes.",
                                    deployment.hardware.gpus_per_box, usual_box, usual_box));
  }
  add_power_cautions(plan.warnings, gpu, request);
  for (Warning& warning : power_limit_warnings(deployment, request, constants))
    plan.warnings.push_back(std::move(warning));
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
  if (!plan.memory.worst.graphs_from_pool && plan.memory.worst.cuda_graph_gib > spare_gib) {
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
  return awaited == Awaited::place ? "a slot under --max-num-seqs" : "room in the KV pool";
}

void warn_of_load(Plan& plan, const ConstantSet& constants, std::string_view awaited, const Script& script) {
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
                             serving.waiting, awaited));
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
  if (workload.rate && !plan.serving.overloaded && model.is_fragile()) {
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

}  // namespace tokwatt::planner
