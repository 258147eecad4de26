#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/result.hpp"
#include "stats/curve.hpp"

// What was asked of the server over time, and what came back.
namespace tokwatt::analysis {

/// More failures than this share, and a level is not valid.
inline constexpr double max_failed_share = 0.01;

std::span<const Request> requests_due(const LevelData& data, Span span);

RequestCounts count_outcomes(std::span<const Request> requests);

/// When the request stopped being open. One that never ended was open for as long as the recording went on.
double closed_s(const Request& request, const LevelData& data);

/// The part of the span in which requests were arriving. It may be empty.
Span under_traffic(const LevelData& data, Span span);

/// The running count of output tokens received, good within the span. For embeddings, that of input tokens.
/// Where receipt was not recorded, each answer is spread evenly from its first token to its last.
stats::Curve received_tokens(const LevelData& data, Span span);

/// How many equal batches of the span are long enough to be nearly independent: at most `most`, maybe 0.
int batches_in(const LevelData& data, Span span, double update_period_s, int most);

/// The mean time from due to done of the span's successes.
std::optional<double> mean_latency_s(const LevelData& data, Span span);

struct Queue {
  bool growing = false;
  std::string detail;
};

/// Whether requests piled up during the span, or on the way to its end.
Queue judge_queue(const LevelData& data, Span span);

/// What is wrong, if far more or fewer requests were due than the level's rate explains.
std::optional<std::string> arrival_mismatch(const LevelData& data, Span span);

}  // namespace tokwatt::analysis
