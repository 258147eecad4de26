#include "analysis/latency.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/estimator.hpp"
#include "analysis/student.hpp"
#include "analysis/traffic.hpp"

namespace tokwatt::analysis {
namespace {

/// `count` equal values, from the requests that were due in one batch of the span.
struct Observation {
  double value_ms = 0;
  double count = 1;
  int batch = 0;
};

/// A latency's observations in order, and the intervals that their batches allow.
class Distribution {
 public:
  Distribution(std::vector<Observation> observations, int batches)
      : observations_(std::move(observations)), batch_counts_(batches) {
    std::ranges::sort(observations_, {}, &Observation::value_ms);
    for (const Observation& observation : observations_) {
      batch_counts_[observation.batch] += observation.count;
      count_ += observation.count;
    }
  }

  [[nodiscard]] Figure mean() const {
    std::vector<double> sums_ms(batch_counts_.size());
    double total_ms = 0;
    for (const Observation& observation : observations_) {
      sums_ms[observation.batch] += observation.count * observation.value_ms;
      total_ms += observation.count * observation.value_ms;
    }
    Figure figure{total_ms / count_};
    if (has_intervals()) figure.interval = around(figure.value, half_width(stats::ratio_error(sums_ms, batch_counts_)));
    return figure;
  }

  /// Woodruff's interval: that of the share below the percentile, by batch means, read back through the distribution.
  [[nodiscard]] Figure percentile(double share) const {
    Figure figure{value_at(share)};
    if (!has_intervals()) return figure;
    std::vector<double> counts_below(batch_counts_.size());
    for (const Observation& observation : observations_) {
      if (observation.value_ms > figure.value) break;
      counts_below[observation.batch] += observation.count;
    }
    stats::StandardError error = stats::ratio_error(counts_below, batch_counts_);
    error.value = std::max(error.value, std::sqrt(share * (1 - share) / count_));
    const double margin = half_width(error);
    // With too few values beyond the percentile, nothing bounds it.
    if (share + margin < 1 && share - margin > 0) {
      figure.interval = {figure.value, value_at(share - margin), value_at(share + margin)};
    }
    return figure;
  }

 private:
  [[nodiscard]] bool has_intervals() const {
    return std::ssize(batch_counts_) >= fewest_batches && count_ >= 2 * fewest_batches;
  }

  /// Interpolated between neighbours, as NumPy does.
  [[nodiscard]] double value_at(double share) const {
    const double rank = share * (count_ - 1);
    double passed = 0;
    for (std::size_t at = 0; at + 1 < observations_.size(); ++at) {
      passed += observations_[at].count;
      if (rank >= passed) continue;
      return std::lerp(observations_[at].value_ms, observations_[at + 1].value_ms, std::max(0.0, rank - (passed - 1)));
    }
    return observations_.back().value_ms;
  }

  std::vector<Observation> observations_;
  std::vector<double> batch_counts_;
  double count_ = 0;
};

/// The span's successes, each in its batch.
class Successes {
 public:
  Successes(const LevelData& data, Span span)
      : requests_(requests_due(data, span)),
        span_(span),
        // Latency remembers a full batch for several of its own lengths.
        batches_(std::max(1, batches_in(data, span, 0, 3 * most_batches) / 3)) {}

  template <typename Measure>
  [[nodiscard]] std::optional<Latency> summary(Measure measure) const {
    std::vector<Observation> observations;
    observations.reserve(requests_.size());
    for (const Request& request : requests_) {
      if (request.outcome != Outcome::ok) continue;
      if (const std::optional<double> value_ms = measure(request))
        observations.push_back({*value_ms, 1, batch_of(request)});
    }
    return summarise(std::move(observations));
  }

  [[nodiscard]] std::optional<Latency> gap_summary() const {
    std::vector<std::vector<double>> histograms(batches_);
    for (const Request& request : requests_) {
      if (request.outcome != Outcome::ok) continue;
      std::vector<double>& histogram = histograms[batch_of(request)];
      for (const GapCount& gap : request.gaps.counts()) {
        if (gap.bucket >= histogram.size()) histogram.resize(gap.bucket + 1);
        histogram[gap.bucket] += gap.count;
      }
    }
    std::vector<Observation> observations;
    for (int batch = 0; batch < batches_; ++batch) {
      for (std::size_t bucket = 0; bucket < histograms[batch].size(); ++bucket) {
        const double gap_ms = 1000 * GapCount{static_cast<std::uint16_t>(bucket)}.gap_s();
        if (histograms[batch][bucket] > 0) observations.push_back({gap_ms, histograms[batch][bucket], batch});
      }
    }
    return summarise(std::move(observations));
  }

 private:
  [[nodiscard]] int batch_of(const Request& request) const {
    return std::min(batches_ - 1, static_cast<int>((request.due_s - span_.from_s) / span_.seconds() * batches_));
  }

  [[nodiscard]] std::optional<Latency> summarise(std::vector<Observation> observations) const {
    if (observations.empty()) return std::nullopt;
    const Distribution values(std::move(observations), batches_);
    return Latency{values.mean(), values.percentile(0.5), values.percentile(0.9), values.percentile(0.99)};
  }

  std::span<const Request> requests_;
  Span span_;
  int batches_;
};

std::optional<double> ms_after_due(const Request& request, std::optional<double> time_s) {
  return time_s ? std::optional(1000 * (*time_s - request.due_s)) : std::nullopt;
}

std::optional<double> last_token_s(const Request& request) {
  return request.last_token_s ? request.last_token_s : request.done_s;
}

/// Such an answer shows nothing of the time between tokens.
bool came_at_once(const Request& request) {
  return output_tokens(request) < 2 ||
         (request.chunks.value_or(1) < 2 && request.first_token_s && last_token_s(request) <= *request.first_token_s);
}

}  // namespace

std::optional<double> ttft_ms(const Request& request) { return ms_after_due(request, request.first_token_s); }

std::optional<double> e2e_ms(const Request& request) { return ms_after_due(request, last_token_s(request)); }

std::optional<double> tpot_ms(const Request& request) {
  if (came_at_once(request) || !request.first_token_s || !last_token_s(request)) return std::nullopt;
  // Hidden reasoning has no times of its own, so only the answer after it shows the pace.
  const Compact<double> first_s = request.hidden_tokens ? request.first_answer_s : request.first_token_s;
  const int steps = output_tokens(request) - request.hidden_tokens.value_or(0) - 1;
  if (!first_s || steps < 1) return std::nullopt;
  return 1000 * (*last_token_s(request) - *first_s) / steps;
}

Latencies latencies(const LevelData& data, Span span) {
  const Successes successes(data, span);
  Latencies result{.ttft = successes.summary(ttft_ms),
                   .tpot = successes.summary(tpot_ms),
                   .itl = successes.gap_summary(),
                   .e2e = successes.summary(e2e_ms)};
  const auto reasoned = [](const Request& request) { return request.first_answer_s > request.first_token_s; };
  if (std::ranges::any_of(requests_due(data, span), reasoned)) {
    result.first_answer =
        successes.summary([](const Request& request) { return ms_after_due(request, request.first_answer_s); });
  }
  return result;
}

std::optional<Latency> ttft_among(const LevelData& data, Span span, bool (*is_chosen)(const Request&)) {
  return Successes(data, span).summary([&](const Request& request) {
    return is_chosen(request) ? ttft_ms(request) : std::nullopt;
  });
}

bool meets(const Request& request, const Targets& targets) {
  // Stamps are differences of large times, so exact equality can be off by a rounding error.
  const auto within = [](std::optional<double> value_ms, std::optional<double> limit_ms) {
    return !limit_ms || (value_ms && *value_ms <= *limit_ms + 1e-6);
  };
  return request.outcome == Outcome::ok && within(ttft_ms(request), targets.ttft_ms) &&
         within(e2e_ms(request), targets.e2e_ms) &&
         (came_at_once(request) || within(tpot_ms(request), targets.tpot_ms));
}

}  // namespace tokwatt::analysis
