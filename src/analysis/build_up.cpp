#include "analysis/build_up.hpp"

#include <algorithm>
#include <unordered_map>

#include "analysis/quick.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

/// For a capture, which does not record it: the age of its conversation that nearly every turn stays within.
double age_of_late_turns_s(const LevelData& data) {
  std::unordered_map<int, double> begun_s;
  std::vector<double> ages_s;
  for (const Request& request : data.requests) {
    if (!request.conversation) continue;
    const double first_due_s = begun_s.try_emplace(*request.conversation, request.due_s).first->second;
    ages_s.push_back(closed_s(request, data) - first_due_s);
  }
  return stats::percentile(std::move(ages_s), 0.98).value_or(0);
}

/// From the first turn to the last, every turn counts as often as it should, however the load rose and fell.
bool is_measured_whole(const LevelResult& result, const LevelData& data) {
  return result.level.ending == Ending::requests &&
         requests_due(data, result.measured()).size() == data.requests.size();
}

const char* build_up_remedy(const Level& level) {
  if (is_projected(level)) return "Conversations this long take more than a minute. Measure them without --quick.";
  if (level.ending == Ending::requests) return "Send more conversations, or measure them all: --warmup none --ramp 0.";
  return level.built_up_s ? "Choose a later span."
                          : "Lower the load if the server is overloaded, or else raise --warmup-timeout.";
}

}  // namespace

bool has_conversations(const LevelData& data) {
  return data.level.traffic.conversations || (!data.requests.empty() && data.requests.front().turn);
}

std::optional<double> built_up_s(const LevelData& data) {
  const Level& level = data.level;
  if (!has_conversations(data) || is_timed_trace(level.traffic)) return level.start_s;
  return level.traffic.conversations ? level.built_up_s : level.start_s + age_of_late_turns_s(data);
}

double build_up_seconds(const LevelData& data) {
  return built_up_s(data).value_or(data.level.start_s) - data.level.start_s;
}

Span under_steady_traffic(const LevelData& data, Span span) {
  span = under_traffic(data, span);
  span.from_s = std::clamp(built_up_s(data).value_or(span.to_s), span.from_s, span.to_s);
  return span;
}

void judge_build_up(LevelResult& result, const LevelData& data) {
  const auto passes = [&](const std::string& detail) { result.require("load_built_up", true, detail, ""); };
  if (!has_conversations(data)) return passes("every request stands alone");
  if (is_timed_trace(data.level.traffic)) return passes("a trace is replayed as it was recorded");
  if (is_measured_whole(result, data)) return passes("every conversation is measured whole");
  const std::optional<double> built_s = built_up_s(data);
  const std::string took = formatted("conversations took {:.3g} s to build up", build_up_seconds(data));
  const bool outlasted =
      result.level.ending == Ending::requests && under_steady_traffic(data, result.measured()).seconds() <= 0;
  if (built_s && *built_s <= result.measured().from_s + token_bin_s && !outlasted) return passes(took);
  result.require("load_built_up", false,
                 outlasted ? "the last conversation began before the load had built up"
                 : built_s ? took + ", so the windows hold too many early turns"
                           : "the conversations never built up, so the windows hold too many early turns",
                 build_up_remedy(result.level));
}

}  // namespace tokwatt::analysis
