#include "analysis/offered.hpp"

#include <cmath>

#include "analysis/build_up.hpp"
#include "analysis/conversations.hpp"
#include "analysis/embeddings.hpp"
#include "analysis/student.hpp"
#include "analysis/traffic.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr std::size_t fewest_to_doubt_the_plan = 10;

Mean sample_mean(const std::vector<double>& values) {
  return {*stats::mean(values), stats::ratio_error(values, std::vector<double>(values.size(), 1))};
}

/// The mean tokens that a request yields. Where the mean asked is known, only what the server made of each request is
/// uncertain, and nothing is if it delivered exactly.
std::optional<Mean> mean_length_in(const LevelData& data, Span span) {
  std::vector<double> delivered;
  std::vector<double> asked;
  delivered.reserve(requests_due(data, span).size());
  asked.reserve(delivered.capacity());
  for (const Request& request : requests_due(data, span)) {
    if (request.outcome == Outcome::unfinished) continue;
    delivered.push_back(counted_tokens(request));
    const Compact<int>& length = is_embedding(request) ? request.asked_input_tokens : request.asked_output_tokens;
    if (length) asked.push_back(*length);
  }
  if (delivered.size() < 2) return std::nullopt;
  const Mean plain = sample_mean(delivered);
  const Traffic& traffic = data.level.traffic;
  const std::optional<double> true_asked =
      has_embeddings(data) ? traffic.mean_input_tokens : traffic.mean_output_tokens;
  if (!true_asked || asked.size() != delivered.size() || *stats::mean(asked) <= 0) return plain;
  Mean scaled{*true_asked * plain.value / *stats::mean(asked), stats::ratio_error(delivered, asked)};
  scaled.error.value *= *true_asked;
  return scaled.error.value <= plain.error.value ? scaled : plain;
}

}  // namespace

/// The warm-up's requests sharpen the mean, unless they were plainly of another kind.
std::optional<Mean> mean_length(const LevelData& data, Span span) {
  const std::optional<Mean> own = mean_length_in(data, span);
  if (!own || own->error.value == 0) return own;
  const Mean so_far = *mean_length_in(data, {data.level.start_s, span.to_s});
  return std::abs(so_far.value - own->value) <= 4 * own->error.value ? so_far : own;
}

/// The plan's mean is exact, unless conversations outgrew the context sooner or later than it foresaw.
std::optional<Mean> mean_turns(const LevelData& data, Span span) {
  if (!has_conversations(data)) return Mean{1};
  const std::vector<double> turns = turns_of_ended(data, {built_up_s(data).value_or(span.to_s), span.to_s});
  const std::optional<Mean> seen = turns.size() < 2 ? std::nullopt : std::optional(sample_mean(turns));
  if (!data.level.traffic.conversations) return seen;
  const double planned = data.level.traffic.mean_turns();
  const bool refuted = seen && turns.size() >= fewest_to_doubt_the_plan &&
                       std::abs(seen->value - planned) > 5 * seen->error.value + 0.02 * planned;
  return refuted ? seen : Mean{planned};
}

Mean times(const Mean& a, const Mean& b) {
  return {a.value * b.value,
          combined({a.error.value * b.value, a.error.freedom}, {b.error.value * a.value, b.error.freedom})};
}

Interval times(const Interval& interval, const Mean& mean) {
  const double mean_margin = mean.error.value > 0 ? interval.value * half_width(mean.error) : 0;
  return around(interval.value * mean.value, std::hypot((interval.high - interval.value) * mean.value, mean_margin));
}

}  // namespace tokwatt::analysis
