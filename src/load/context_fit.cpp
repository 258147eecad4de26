#include "load/context_fit.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "workload/conversations.hpp"

namespace tokwatt::load {
namespace {

// vllm bench serve keeps the same conversations, so that the two tools offer the same load.
constexpr int shortest_turn_tokens = 4;
constexpr int longest_question_tokens = 1024;
constexpr int longest_conversation_tokens = 2048;

void size_answer(workload::DatasetPrompt& turn, double bytes_per_token) {
  if (turn.answer_bytes > 0) turn.output_tokens = static_cast<int>(std::ceil(turn.answer_bytes / bytes_per_token));
  for (workload::DatasetPrompt& later : turn.later_turns) size_answer(later, bytes_per_token);
}

void leave_out_unusual_questions(workload::Spec& spec, std::vector<Warning>& warnings) {
  std::vector<workload::DatasetPrompt>& dataset = spec.dataset;
  const auto unusual = [&](const workload::DatasetPrompt& prompt) {
    const double question = prompt.bytes() / spec.bytes_per_token;
    return prompt.answer_bytes > 0 &&
           (std::min<double>(std::ceil(question), *prompt.output_tokens) < shortest_turn_tokens ||
            question > longest_question_tokens || question + *prompt.output_tokens > longest_conversation_tokens);
  };
  const std::size_t all = dataset.size();
  if (std::all_of(dataset.begin(), dataset.end(), unusual) || std::erase_if(dataset, unusual) == 0) return;
  warnings.push_back({"requests_left_out",
                      formatted("{} of the file's {} conversations are very short or very long, and are left out as "
                                "vllm bench serve leaves them out.",
                                all - dataset.size(), all)});
}

/// How many of a file's requests the context cannot hold.
struct Excess {
  std::size_t left_out = 0;
  std::size_t all = 0;
};

double tokens_of_own(const workload::DatasetPrompt& prompt, bool whole, const Workload& workload) {
  const PromptScale& scale = workload.scale;
  return (whole ? scale.fixed_tokens : scale.turn_tokens) + prompt.bytes() / workload.spec.bytes_per_token +
         prompt.images * scale.tokens_per_image;
}

Excess fit_trace(Workload& workload, int room) {
  workload::Spec& spec = workload.spec;
  std::vector<double> reached;
  std::vector<bool> too_long;
  for (const workload::TraceEntry& entry : spec.trace) {
    const bool whole = entry.holds_history || !entry.parent;
    const double own =
        entry.prompt ? tokens_of_own(spec.trace_prompts[*entry.prompt], whole, workload) : entry.input_tokens;
    reached.push_back((whole ? 0 : reached[*entry.parent]) + own + spec.image_tokens + entry.output_tokens);
    too_long.push_back(reached.back() > room);
  }
  return {workload::leave_out(spec.trace, too_long), too_long.size()};
}

/// A conversation ends with its last turn that fits.
Excess fit_dataset(Workload& workload, int room) {
  workload::Spec& spec = workload.spec;
  Excess excess;
  for (workload::DatasetPrompt& opening : spec.dataset) {
    const auto turns = std::min<std::size_t>(1 + opening.later_turns.size(), spec.turns.high());
    std::size_t fitting = 0;
    for (double reached = 0; fitting < turns; ++fitting) {
      const workload::DatasetPrompt& turn = fitting == 0 ? opening : opening.later_turns[fitting - 1];
      const bool whole = fitting == 0 || turn.holds_history;
      reached = (whole ? 0 : reached) + tokens_of_own(turn, whole, workload) + spec.image_tokens +
                turn.output_tokens.value_or(spec.output.high());
      if (reached > room) break;
    }
    excess.all += turns;
    excess.left_out += turns - fitting;
    if (fitting == 0) opening = {};
    opening.later_turns.resize(std::max<std::size_t>(fitting, 1) - 1);
  }
  std::erase_if(spec.dataset, [](const workload::DatasetPrompt& opening) { return opening.empty(); });
  return excess;
}

void tell_of(Excess excess, int max_model_len, std::vector<Warning>& warnings) {
  if (excess.left_out == excess.all) {
    throw InputError(
        formatted("every request in the file is too long for the model's context of {} tokens. Use shorter ones, or "
                  "--output-len.",
                  max_model_len));
  }
  if (excess.left_out == 0) return;
  warnings.push_back(
      {"requests_left_out",
       formatted("{} of the file's {} requests are too long for the model's context of {} tokens, and are left out.",
                 excess.left_out, excess.all, max_model_len)});
}

[[noreturn]] void refuse_lengths(const Workload& workload, int leading_tokens, int max_model_len) {
  const workload::Spec& spec = workload.spec;
  const bool answered = workload.api != Api::embeddings;
  throw InputError(formatted(
      "a prompt of {} tokens{} is too long for the model's context length of {} tokens. Lower {}{}--input-len{}, or a "
      "distribution's MAX.",
      spec.input.high() + leading_tokens + spec.image_tokens,
      answered ? formatted(" with an answer of {}", spec.output.high()) : "", max_model_len,
      spec.image_tokens > 0 ? "--images, --image-size, " : "", spec.context ? "--context-len, " : "",
      answered ? " or --output-len" : ""));
}

/// A few conversations may outgrow the context and end early. If most do, the load is not the one that was asked for.
void check_conversations_fit(const workload::Spec& spec, int max_model_len, std::vector<Warning>& warnings) {
  const std::optional<workload::ConversationMeans> means = workload::conversation_means(spec, {});
  if (!means || means->outgrown_share == 0) return;
  const std::string outgrowing = formatted(
      "{:.3g} % of the conversations would grow too long for the model's context length of {} tokens, which leaves "
      "{:.3g} of their {:.3g} turns",
      100 * means->outgrown_share, max_model_len, means->turns, spec.turns.mean());
  if (means->outgrown_share > 0.5)
    throw InputError(outgrowing + ". Lower --turns, --context-len, --input-len or --output-len.");
  warnings.push_back({"conversations_outgrow_context", outgrowing + ". Each ends at its last turn that fits."});
}

}  // namespace

void fit_to_context(Workload& workload, std::optional<int> max_model_len, std::vector<Warning>& warnings) {
  for (workload::DatasetPrompt& prompt : workload.spec.dataset) size_answer(prompt, workload.spec.bytes_per_token);
  if (workload.spec.turns.high() == 1) leave_out_unusual_questions(workload.spec, warnings);
  if (!max_model_len) return;
  workload.spec.max_tokens = max_model_len;
  const int leading_tokens = workload.spec.prefix_tokens + (workload.spec.context ? workload.spec.context->high() : 0);
  const int room = *max_model_len - leading_tokens;
  if (!workload.spec.trace.empty()) {
    tell_of(fit_trace(workload, room), *max_model_len, warnings);
  } else if (!workload.spec.dataset.empty()) {
    tell_of(fit_dataset(workload, room), *max_model_len, warnings);
  } else if (workload.spec.input.high() + workload.spec.image_tokens + workload.spec.output.high() > room) {
    refuse_lengths(workload, leading_tokens, *max_model_len);
  }
  check_conversations_fit(workload.spec, *max_model_len, warnings);
}

}  // namespace tokwatt::load
