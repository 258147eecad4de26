#include "analysis/published_ratio.hpp"

#include <algorithm>

#include "analysis/embeddings.hpp"
#include "analysis/traffic.hpp"

namespace tokwatt::analysis {

PublishedRatio::PublishedRatio(const LevelData& data, Span span)
    : metering_(meter(data, main_kind(data), span, EnergySource::power)) {
  std::vector<std::pair<double, int>> completions;
  for (const Request& request : data.requests) {
    if (request.outcome == Outcome::ok && request.done_s)
      completions.emplace_back(*request.done_s, counted_tokens(request));
  }
  std::ranges::sort(completions);
  for (const auto& [done_s, tokens] : completions) {
    done_s_.push_back(done_s);
    tokens_before_.push_back(tokens_before_.back() + tokens);
  }
}

std::size_t PublishedRatio::completed_before(double time_s) const {
  return std::ranges::lower_bound(done_s_, time_s) - done_s_.begin();
}

double PublishedRatio::requests(Span span) const {
  return static_cast<double>(completed_before(span.to_s) - completed_before(span.from_s));
}

double PublishedRatio::tokens(Span span) const {
  return tokens_before_[completed_before(span.to_s)] - tokens_before_[completed_before(span.from_s)];
}

std::optional<double> PublishedRatio::j_per_token(Span span) const {
  if (!metering_.covers() || span.seconds() < metering_.update_period_s() || tokens(span) <= 0) return std::nullopt;
  return metering_.joules(span) / tokens(span);
}

}  // namespace tokwatt::analysis
