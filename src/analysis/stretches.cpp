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
  for (const Request& request : data.requests) open.push_back({request.due_s, closed_s(request, data)});
  return merged(std::move(open));
}

}  // namespace tokwatt::analysis
