#include "faults/fault.hpp"

#include <cmath>

namespace tokwatt::faults {

Fault draw_fault(const KindInfo& info, Span ramp_and_windows, stats::Random& random) {
  const auto log_uniform = [&](double low, double high) { return low * std::pow(high / low, random.uniform()); };
  const double from_s = random.uniform(ramp_and_windows.from_s, ramp_and_windows.to_s);
  const double seconds = log_uniform(0.3, 4 * ramp_and_windows.seconds());
  const double size = log_uniform(info.least_size, info.most_size);
  return {info.kind, {from_s, from_s + seconds}, size, random.uniform() < 0.5 ? -1.0 : 1.0};
}

}  // namespace tokwatt::faults
