#include "load/usage.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tokwatt::load {
namespace {

/// Tags and stop tokens make counts and chunks differ by this much on any server.
constexpr int stray_tokens = 2;

/// A chunk holds at least a token. So chunks of text that fill the completion leave no room in it for the reasoning.
bool text_fills_completion(const Usage& usage, Chunks chunks, int reasoning_tokens) {
  return 2 * std::int64_t{chunks.answer} > 2 * std::int64_t{usage.completion_tokens} - reasoning_tokens;
}

/// For a usage that gives no count of reasoning: what was streamed, if the completion cannot include it.
int uncounted_reasoning(const Usage& usage, Chunks chunks) {
  const int completion = usage.completion_tokens;
  const bool counts_text_alone = chunks.all() > completion + stray_tokens &&
                                 chunks.answer <= completion + stray_tokens &&
                                 text_fills_completion(usage, chunks, chunks.reasoning);
  if (!counts_text_alone) return 0;
  const double per_chunk = chunks.answer > 0 ? std::round((completion - 1.0) / chunks.answer) : 1;
  return static_cast<int>(std::min(1e9, chunks.reasoning * std::max(1.0, per_chunk)));
}

/// Reasoning of which nothing came, or only a summary.
bool is_hidden(int reasoning_tokens, int text_tokens, Chunks chunks) {
  if (chunks.reasoning == 0) return chunks.answer <= text_tokens + reasoning_tokens / 2;
  constexpr int fewest_to_compare = 3;
  return chunks.answer >= fewest_to_compare &&
         outnumber(reasoning_tokens, chunks.reasoning, static_cast<double>(text_tokens) / chunks.answer);
}

}  // namespace

int Usage::reasoning_beside() const {
  const int reasoning = reasoning_tokens.value_or(0);
  if (!has_total()) return reasoning > completion_tokens ? reasoning : 0;
  const int rest = total_tokens - input_tokens - completion_tokens;
  if (rest > 0 && reasoning > 0) return std::min(rest, reasoning);
  // Some gateways leave the cached tokens out of the prompt's count, and add them to the total.
  if (rest > 0) return rest == cached_tokens ? 0 : rest;
  // Others make up the total themselves, or estimate the reasoning a little too high.
  return reasoning > completion_tokens + completion_tokens / 4 + stray_tokens ? reasoning : 0;
}

bool outnumber(int tokens, int chunks, double tokens_per_chunk) {
  return tokens > 3 * chunks * std::max(1.0, tokens_per_chunk) + 2 * stray_tokens;
}

OutputCount count_output(const Usage& usage, Chunks chunks, int asked_tokens) {
  const int completion = usage.completion_tokens;
  const int stated = usage.reasoning_tokens.value_or(0);
  int beside = usage.reasoning_beside();
  if (beside == 0 && stated == 0) {
    const int uncounted = uncounted_reasoning(usage, chunks);
    return {completion + uncounted, 0, uncounted > 0 ? Certainty::reasoning_by_chunks : Certainty::stated};
  }
  const bool no_room = text_fills_completion(usage, chunks, stated);
  if (beside == 0 && !usage.has_total() && completion + stated == asked_tokens) beside = stated;
  if (beside == 0 && no_room && chunks.reasoning > 0 && chunks.all() > completion) beside = stated;
  if (beside == 0 && no_room && chunks.reasoning == 0) {
    // Every token of the completion came as text. Either the reasoning came among them, or it is hidden and beside.
    if (usage.has_total()) return {completion};
    if (completion >= asked_tokens) return {completion, 0, Certainty::unclear};
    return {completion + stated, stated, Certainty::unclear};
  }
  const int tokens = completion + beside;
  const int reasoning = std::min(beside > 0 ? beside : stated, tokens);
  // A total that is a token or two above its parts is no sign of reasoning.
  if (stated == 0 && beside <= stray_tokens && chunks.all() <= completion) return {completion};
  return {tokens, is_hidden(reasoning, tokens - reasoning, chunks) ? reasoning : 0};
}

}  // namespace tokwatt::load
