#include "analysis/conversations.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

#include "analysis/build_up.hpp"
#include "analysis/latency.hpp"
#include "analysis/offered.hpp"
#include "analysis/prefix_cache.hpp"
#include "analysis/traffic.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr int turns_listed_singly = 8;

int turn_of(const Request& request) { return request.turn.value_or(1); }

int turns_to_come(const Request& request) { return std::max(0, request.turns.value_or(1) - turn_of(request)); }

bool is_followed(const Request& request) {
  return request.outcome == Outcome::ok && !request.outgrown && turns_to_come(request) > 0;
}

/// Later turns are grouped in ranges that double, so that an agent's hundreds make a short table.
int first_of_its_range(int turn) {
  return turn <= turns_listed_singly ? turn : static_cast<int>(std::bit_floor(static_cast<unsigned>(turn - 1))) + 1;
}

TurnFigures figures_of_turns(int from_turn, const std::vector<const Request*>& requests, bool cache_in_usage) {
  TurnFigures figures{.from_turn = from_turn, .requests = std::ssize(requests)};
  std::vector<double> inputs;
  std::vector<double> cached;
  std::vector<double> ttfts_ms;
  for (const Request* request : requests) {
    figures.to_turn = std::max(figures.to_turn, turn_of(*request));
    if (const std::optional<double> wait_ms = ttft_ms(*request)) ttfts_ms.push_back(*wait_ms);
    if (!request->input_tokens) continue;
    inputs.push_back(*request->input_tokens);
    cached.push_back(request->cached_tokens.value_or(0));
  }
  figures.input_tokens = stats::mean(inputs);
  if (cache_in_usage && figures.input_tokens > 0) figures.cached_share = *stats::mean(cached) / *figures.input_tokens;
  figures.ttft_p50_ms = stats::percentile(std::move(ttfts_ms), 0.5);
  return figures;
}

std::vector<TurnFigures> figures_by_turn(std::span<const Request> requests, bool cache_in_usage) {
  std::map<int, std::vector<const Request*>> ranges;
  for (const Request& request : requests) {
    if (request.outcome == Outcome::ok) ranges[first_of_its_range(turn_of(request))].push_back(&request);
  }
  std::vector<TurnFigures> figures;
  figures.reserve(ranges.size());
  for (const auto& [from_turn, members] : ranges)
    figures.push_back(figures_of_turns(from_turn, members, cache_in_usage));
  return figures;
}

void count_endings(ConversationFigures& figures, std::span<const Request> requests) {
  for (const Request& request : requests) {
    const bool ok = request.outcome == Outcome::ok;
    figures.turns += ok ? 1 : 0;
    figures.completed += ok && turns_to_come(request) == 0 ? 1 : 0;
    figures.outgrown += ok && request.outgrown ? 1 : 0;
    figures.failed += !ok && request.outcome != Outcome::unfinished ? 1 : 0;
  }
}

void add_joules(ConversationFigures& figures, const Energy& energy, const std::optional<Mean>& turns) {
  figures.j_per_turn = energy.j_per_request;
  if (figures.j_per_turn && figures.turns_per_conversation)
    figures.j_per_conversation = *figures.j_per_turn * *figures.turns_per_conversation;
  figures.j_per_turn_at_rate = energy.at_rate.j_per_request;
  if (figures.j_per_turn_at_rate && turns)
    figures.j_per_conversation_at_rate = times(*figures.j_per_turn_at_rate, *turns);
}

}  // namespace

int turns_lost_with(const Request& request) {
  return request.outcome == Outcome::failed || request.outcome == Outcome::empty ? turns_to_come(request) : 0;
}

std::vector<Span> open_conversations(const LevelData& data) {
  std::vector<Span> open;
  std::unordered_map<int, std::size_t> places;
  for (const Request& request : data.requests) {
    const std::size_t place =
        request.conversation ? places.try_emplace(*request.conversation, open.size()).first->second : open.size();
    if (place == open.size()) open.push_back({request.due_s});
    // One that is thinking when the traffic stops has no later turn to show it.
    open[place].to_s = std::max(closed_s(request, data), is_followed(request) ? data.end_s : request.due_s);
  }
  return open;
}

std::vector<double> turns_of_ended(const LevelData& data, Span span) {
  std::vector<double> turns;
  for (const Request& request : requests_due(data, span)) {
    if (request.outcome == Outcome::ok && !is_followed(request)) turns.push_back(turn_of(request));
  }
  return turns;
}

std::optional<ConversationFigures> summarise_conversations(const LevelResult& result, const LevelData& data) {
  if (!has_conversations(data)) return std::nullopt;
  const Span span = result.measured();
  const std::span<const Request> requests = requests_due(data, span);
  const std::optional<Mean> turns = mean_turns(data, span);
  ConversationFigures figures{
      .turns_per_conversation = stats::mean(turns_of_ended(data, span)),
      .first_ttft = ttft_among(data, span, is_first_turn),
      .later_ttft = ttft_among(data, span, [](const Request& request) { return !is_first_turn(request); }),
      .by_turn = figures_by_turn(requests, result.service.cached_share_source == from_usage)};
  count_endings(figures, requests);
  if (built_up_s(data)) figures.build_up_s = build_up_seconds(data);
  if (!figures.turns_per_conversation && turns) figures.turns_per_conversation = turns->value;
  if (result.energy) add_joules(figures, *result.energy, turns);
  return figures;
}

}  // namespace tokwatt::analysis
