#include "run/build_up_watch.hpp"

#include <algorithm>

namespace tokwatt::run {
namespace {

constexpr double hopeless_wait_ratio = 10;
constexpr double shortest_hopeless_wait_s = 10;

double built_up_at_s(const Level& level, double latency_s) {
  const ConversationTraffic traffic = level.traffic.conversations.value_or(ConversationTraffic{});
  return level.start_s + traffic.build_up_think_s + (traffic.build_up_turns + 1) * latency_s;
}

}  // namespace

void BuildUpWatch::take(const Request& request) {
  ++ended_;
  latencies_s_ += *request.done_s - request.due_s;
  waits_s_ += request.first_token_s.value_or(*request.done_s) - request.due_s;
  if (!first_ || request.due_s < first_->from_s) first_ = {request.due_s, *request.done_s};
}

std::optional<double> BuildUpWatch::expected_s(const Level& level) const {
  return first_ ? std::optional(built_up_at_s(level, latencies_s_ / ended_)) : std::nullopt;
}

double BuildUpWatch::unhindered_s(const Level& level) const {
  return built_up_at_s(level, first_ ? first_->seconds() : 0);
}

bool BuildUpWatch::hopeless(const Level& level) const {
  return level.traffic.rate && first_ &&
         waits_s_ / ended_ > std::max(shortest_hopeless_wait_s, hopeless_wait_ratio * first_->seconds());
}

}  // namespace tokwatt::run
