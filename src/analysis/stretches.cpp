#include "analysis/stretches.hpp"

#include <algorithm>

#include "analysis/traffic.hpp"

namespace tokwatt::analysis {

Span part_within(Span part, Span whole) {
  return {std::max(part.from_s, whole.from_s), std::min(part.to_s, whole.to_s)};
}

std::vector<Span> merged(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::from_s);
  std::vector<Span> whole;
  for (const Span& span : spans) {
    if (whole.empty() || span.from_s > whole.back().to_s + 1e-6) whole.push_back(span);
    whole.back().to_s = std::max(whole.back().to_s, span.to_s);
  }
  return whole;
}

double seconds_within(const std::vector<Span>& stretches, Span span) {
  double seconds = 0;
  for (const Span& stretch : stretches) seconds += std::max(0.0, part_within(stretch, span).seconds());
  return seconds;
}

std::vector<Span> open_stretches(const LevelData& data) {
  std::vector<Span> open;
  open.reserve(data.requests.size());
  // Under a cap, a conversation may wait in the client while those that hold the places think.
  const Traffic& traffic = data.level.traffic;
  const bool may_wait = traffic.conversations && traffic.rate && traffic.concurrency;
  for (const Request& request : data.requests) {
    const double closed_at_s = closed_s(request, data);
    open.push_back({may_wait ? request.sent_s.value_or(closed_at_s) : request.due_s, closed_at_s});
  }
  return merged(std::move(open));
}

}  // namespace tokwatt::analysis
