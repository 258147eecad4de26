#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>

namespace tokwatt::watch {

/// A server's counters at one moment.
struct CounterReading {
  double time_s = 0;
  std::map<std::string, double> counters;           ///< by name and labels
  std::map<std::string, double, std::less<>> sums;  ///< of those, by the names common to all engines
  double input_tokens = 0;                          ///< these two are among the sums
  double output_tokens = 0;
  std::optional<bool> running;

  [[nodiscard]] std::optional<double> sum(std::string_view name) const {
    const auto found = sums.find(name);
    return found == sums.end() ? std::nullopt : std::optional(found->second);
  }
};

/// Tells a step of the counters that is work from one that is a restart, a bad reading or another server's.
class CounterChecks {
 public:
  /// Why the step between two readings is no count of work, if it is not. Each reading must be given, in order.
  std::optional<std::string> fault_between(const std::optional<CounterReading>& last, const CounterReading& reading);
  /// For how long requests have been running with no token counted.
  [[nodiscard]] double still_s(double now_s) const { return now_s - moved_s_; }

 private:
  struct Fall {
    double from_tokens = 0;
    double to_tokens = 0;
  };

  bool went_back(const CounterReading& last, const CounterReading& reading);
  bool lacks_a_series(const CounterReading& reading, bool restarted);
  bool leapt(const CounterReading& last, const CounterReading& reading);

  std::map<std::string, double> seen_s_;  ///< when each series was last there
  std::optional<Fall> fall_;
  double fell_s_ = -HUGE_VAL;
  double doubted_until_s_ = -HUGE_VAL;
  double moved_s_ = 0;
  std::optional<double> highest_per_s_;
  double last_per_s_ = 0;
};

}  // namespace tokwatt::watch
