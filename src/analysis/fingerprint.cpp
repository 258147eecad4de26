#include "analysis/fingerprint.hpp"

#include <algorithm>

namespace tokwatt::analysis {

bool Fingerprint::matches(const Fingerprint& other) const {
  if (zero_unix_s && other.zero_unix_s && zero_unix_s != other.zero_unix_s) return false;
  return ends_s == other.ends_s;
}

Fingerprint fingerprint_of(const recording::Recording& recording) {
  constexpr std::size_t requests_compared = 20;
  Fingerprint fingerprint{.zero_unix_s = recording.info().zero_unix_s};
  std::vector<double>& ends_s = fingerprint.ends_s;
  for (const Level& level : recording.levels()) {
    const LevelData data = recording.read(level);
    for (const Request& request : data.requests) ends_s.push_back(request.done_s.value_or(request.due_s));
    if (ends_s.size() >= requests_compared) break;
  }
  std::ranges::sort(ends_s);
  ends_s.resize(std::min(ends_s.size(), requests_compared));
  return fingerprint;
}

}  // namespace tokwatt::analysis
