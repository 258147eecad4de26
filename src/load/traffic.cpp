#include "load/traffic.hpp"

#include <cmath>

#include "base/error.hpp"
#include "workload/conversations.hpp"

namespace tokwatt::load {

Traffic traffic_of(const Workload& workload, const workload::LevelLoad& order) {
  const bool all_at_once = order.rate && std::isinf(*order.rate);
  if (all_at_once && !order.request_count) throw InputError("an infinite rate needs --num-prompts.");
  if (!order.rate && !order.concurrency && workload.spec.trace.empty()) {
    throw InputError("nothing says how much load to offer. Pass --rate, --concurrency or --trace.");
  }
  const std::optional<workload::ConversationMeans> turns = workload::conversation_means(workload.spec, order);
  const workload::MeanLengths means = turns ? turns->lengths : workload::mean_lengths(workload.spec, order);
  Traffic traffic{
      .rate = order.rate,
      .concurrency = order.concurrency,
      .burstiness = order.rate && !all_at_once ? workload.spec.burstiness : std::nullopt,
      .mean_input_tokens = means.input_tokens,
      .mean_output_tokens = workload.holds_answers_to_length() ? std::optional(means.output_tokens) : std::nullopt};
  if (workload.images.count > 0 && workload.spec.image_tokens == 0) traffic.mean_input_tokens.reset();
  if (turns) traffic.conversations = {turns->turns, turns->think_s, turns->build_up_turns, turns->build_up_think_s};
  return traffic;
}

}  // namespace tokwatt::load
