#include "planner/search/layouts.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "planner/cost/power_limit.hpp"
#include "planner/engines/memory_margin.hpp"
#include "planner/search/workload_flags.hpp"

namespace tokwatt::planner {
namespace {

/// A longer conversation is cut short at the model's context, as `measure` cuts it.
int workload_len(const Question& request, const catalog::Model& model) {
  const int tokens = conversation_len(request);
  return std::min(tokens, model.max_context.value_or(tokens));
}

std::string shortfall(const Deployment& deployment, const MemoryMap& memory) {
  const RankMemory& rank = memory.worst;
  if (rank.kv_pool_gib <= 0) {
    return formatted(
        "{} does not fit: each GPU needs {:.1f} GiB before any KV cache ({:.1f} of it for weights), and may use only "
        "{:.1f} GiB",
        describe(deployment.layout), memory.budget_gib - rank.kv_pool_gib, rank.weights_gib, memory.budget_gib);
  }
  return formatted(
      "{} does not fit: one request of {} tokens needs {:.2f} GiB of KV cache on each GPU, and the pool has {:.2f}",
      describe(deployment.layout), deployment.settings.max_model_len, rank.kv_pool_gib / memory.max_concurrency,
      rank.kv_pool_gib);
}

/// In doublings. A step toward TP counts least, since that is how vLLM is mostly run.
double distance(const Layout& from, const Layout& to, const catalog::Hardware& hardware) {
  const auto doublings = [](double first, double second) { return std::abs(std::log2(first / second)); };
  return 0.9 * doublings(from.tp, to.tp) + doublings(from.pp, to.pp) + 1.1 * doublings(from.dp, to.dp) +
         (from.ep != to.ep ? 0.5 : 0) + (to.tp > hardware.linked_gpus() ? 1 : 0);
}

std::optional<Layout> nearest_layout(Deployment deployment, const Layout& asked, const Question& request,
                                     const Constants& constants) {
  std::vector<Layout> layouts = all_layouts(deployment.hardware.gpus(), deployment.model.has_experts());
  std::stable_sort(layouts.begin(), layouts.end(), [&](const Layout& first, const Layout& second) {
    return distance(asked, first, deployment.hardware) < distance(asked, second, deployment.hardware);
  });
  for (const Layout& layout : layouts) {
    deployment.layout = layout;
    if (!settle(deployment, request, constants)) return layout;
  }
  return std::nullopt;
}

void settle_num_seqs(Deployment& deployment, const Question& request, const Constants& constants) {
  Settings& settings = deployment.settings;
  const StepLimits usual = usual_step_limits(deployment);
  // A budget that decodes take nothing from may depend on the layout.
  if (engine_of(deployment).rules.prompts_first)
    settings.max_num_batched_tokens = request.max_num_batched_tokens.value_or(usual.max_num_batched_tokens);
  settings.max_num_seqs = request.max_num_seqs.value_or(std::min(usual.max_num_seqs, settings.max_num_batched_tokens));
  if (!request.max_num_seqs && deployment.model.has_recurrent_state())
    settings.max_num_seqs = safe_num_seqs(deployment, constants);
}

Question flags_for(const Layout& layout, const catalog::Hardware& hardware) {
  return {.gpus = hardware.gpus_per_box,
          .boxes = hardware.boxes,
          .tp = layout.tp,
          .pp = layout.pp,
          .dp = layout.dp,
          .ep = layout.ep};
}

}  // namespace

std::vector<Layout> all_layouts(int gpus, bool has_experts) {
  std::vector<Layout> layouts;
  for (int tp = gpus; tp >= 1; --tp) {
    for (int pp = 1; gpus % tp == 0 && pp <= gpus / tp; ++pp) {
      if (gpus / tp % pp != 0) continue;
      const int dp = gpus / tp / pp;
      layouts.push_back({tp, pp, dp, false});
      if (has_experts && tp * dp > 1) layouts.push_back({tp, pp, dp, true});
    }
  }
  return layouts;
}

std::optional<Obstacle> settle(Deployment& deployment, const Question& request, const Constants& constants) {
  if (auto reason = model_refusal(deployment)) return Obstacle{.reason = *reason, .in_any_layout = true};
  if (auto reason = power_limit_refusal(deployment)) return Obstacle{.reason = *reason, .in_any_layout = true};
  if (auto reason = layout_refusal(deployment)) return Obstacle{*reason};
  settle_num_seqs(deployment, request, constants);
  int& model_len = deployment.settings.max_model_len;
  model_len = request.max_model_len.value_or(deployment.model.max_context.value_or(ample_model_len(request)));
  if (!request.max_model_len)
    model_len = std::max(safe_model_len(deployment, constants), workload_len(request, deployment.model));
  const MemoryMap memory = memory_map(deployment, constants);
  if (!memory.fits()) return Obstacle{shortfall(deployment, memory), memory};
  if (auto reason = num_seqs_refusal(deployment, memory)) return Obstacle{*reason};
  return std::nullopt;
}

std::optional<Question> nearest_that_works(const Inputs& inputs, Deployment deployment) {
  const Constants& constants = inputs.constants.values;
  const Layout asked = deployment.layout;
  catalog::Hardware& hardware = deployment.hardware;
  if (model_refusal(deployment) || power_limit_refusal(deployment)) return std::nullopt;

  Question fewer = inputs.request;
  fewer.max_num_seqs.reset();
  if (inputs.request.max_num_seqs && deployment.model.has_recurrent_state() && !settle(deployment, fewer, constants)) {
    Question flags = flags_for(asked, hardware);
    flags.max_num_seqs = deployment.settings.max_num_seqs;
    return flags;
  }
  if (auto layout = nearest_layout(deployment, asked, inputs.request, constants)) return flags_for(*layout, hardware);

  Question shorter = inputs.request;
  shorter.max_model_len.reset();
  if (!settle(deployment, shorter, constants)) {
    Question flags = flags_for(asked, hardware);
    flags.max_model_len = deployment.settings.max_model_len;
    return flags;
  }

  constexpr int most_gpus = 1024;
  const int node_gpus = hardware.rack_gpus > 0 ? usual_gpus_per_box(inputs.catalog, hardware.gpu.id) : usual_box;
  while (hardware.gpus() < most_gpus) {
    const bool room_in_box = !hardware.gpu.unified_memory && hardware.gpus_per_box < node_gpus;
    if (room_in_box) {
      hardware.gpus_per_box = 1 << static_cast<int>(std::log2(2 * hardware.gpus_per_box));
    } else {
      hardware.boxes *= 2;
    }
    if (auto layout = nearest_layout(deployment, asked, inputs.request, constants)) return flags_for(*layout, hardware);
  }
  return std::nullopt;
}

}  // namespace tokwatt::planner
