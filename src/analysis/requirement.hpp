#pragma once

#include <string>

namespace tokwatt::analysis {

/// A value of --require.
struct Requirement {
  std::string text;
  std::string metric;     ///< empty for `targets`
  bool at_most = true;    ///< or at least
  bool relative = false;  ///< the limit is then on B / A - 1
  double limit = 0;

  [[nodiscard]] bool is_targets() const { return metric.empty(); }
};

/// "targets", "ttft_p99_ms<=500" or "j_per_token<=+2%". Throws InputError.
Requirement requirement_from(const std::string& written);

}  // namespace tokwatt::analysis
