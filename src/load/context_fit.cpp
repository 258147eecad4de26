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

double prompt_tokens(const workload::DatasetPrompt& prompt, double bytes_per_token) {
  return static_cast<double>(prompt.text.size() + prompt.messages.size()) / bytes_per_token;
}

void size_conversations(std::vector<workload::DatasetPrompt>& dataset, double bytes_per_token,
                        std::vector<Warning>& warnings) {
  for (workload::DatasetPrompt& prompt : dataset) {
    if (prompt.answer_bytes > 0)
      prompt.output_tokens = static_cast<int>(std::ceil(prompt.answer_bytes / bytes_per_token));
  }
  const auto unusual = [&](const workload::DatasetPrompt& prompt) {
    const double question = prompt_tokens(prompt, bytes_per_token);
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

template <typename Item, typename Tokens>
void leave_out_too_long(std::vector<Item>& items, int room, int max_model_len, Tokens tokens,
                        std::vector<Warning>& warnings) {
  const std::size_t all = items.size();
  const std::size_t left_out = std::erase_if(items, [&](const Item& item) { return tokens(item) > room; });
  if (items.empty()) {
    throw InputError(
        formatted("every request in the file is too long for the model's context of {} tokens. Use shorter ones, or "
                  "--output-len.",
                  max_model_len));
  }
  if (left_out == 0) return;
  warnings.push_back(
      {"requests_left_out",
       formatted("{} of the file's {} requests are too long for the model's context of {} tokens, and are left out.",
                 left_out, all, max_model_len)});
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

void fit_to_context(Workload& workload, std::optional<int> max_model_len, double bytes_per_token,
                    std::vector<Warning>& warnings) {
  size_conversations(workload.spec.dataset, bytes_per_token, warnings);
  if (!max_model_len) return;
  workload.spec.max_tokens = max_model_len;
  const int leading_tokens = workload.spec.prefix_tokens + (workload.spec.context ? workload.spec.context->high() : 0);
  const int room = *max_model_len - leading_tokens;
  if (!workload.spec.trace.empty()) {
    const auto tokens = [](const workload::TraceEntry& entry) { return entry.input_tokens + entry.output_tokens; };
    leave_out_too_long(workload.spec.trace, room, *max_model_len, tokens, warnings);
  } else if (!workload.spec.dataset.empty()) {
    const auto tokens = [&](const workload::DatasetPrompt& prompt) {
      return workload.scale.fixed_tokens + prompt_tokens(prompt, bytes_per_token) +
             prompt.output_tokens.value_or(workload.spec.output.high());
    };
    leave_out_too_long(workload.spec.dataset, room, *max_model_len, tokens, warnings);
  } else if (workload.spec.input.high() + workload.spec.output.high() > room) {
    throw InputError(formatted(
        "a prompt of {} tokens with an answer of {} is too long for the model's context length of {} tokens. Lower "
        "{}--input-len or --output-len, or a distribution's MAX.",
        workload.spec.input.high() + leading_tokens, workload.spec.output.high(), *max_model_len,
        workload.spec.context ? "--context-len, " : ""));
  }
  check_conversations_fit(workload.spec, *max_model_len, warnings);
}

}  // namespace tokwatt::load
