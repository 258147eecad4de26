#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "faults/trial.hpp"

// Seeded runs with and without a fault, scored against the simulator's truth. docs/verdict.md gives the method.
namespace tokwatt::faults {

/// One J/token of a result, beside the truth.
struct Score {
  double error = 0;  ///< relative
  bool in_interval = false;

  /// By more than 3 %.
  [[nodiscard]] bool is_off() const;
  [[nodiscard]] bool is_wrong() const { return is_off() && !in_interval; }
};

struct Run {
  Setting setting;
  Fault fault;
  analysis::LevelResult result;
  std::optional<Score> seen;       ///< joules over tokens as they happened
  std::optional<Score> published;  ///< the J/token at rate, or as seen where there is none
  /// The estimate at an open loop's rate is wrong, but as far off as in the same run without the fault.
  /// That is the luck of the arrivals, which leaves one in twenty 95 % intervals without the truth.
  bool unlucky = false;

  [[nodiscard]] bool is_wrong() const { return published && published->is_wrong(); }
  [[nodiscard]] bool is_miss() const { return result.valid() && is_wrong() && !unlucky; }
  [[nodiscard]] bool is_seen_miss() const { return result.valid() && seen && seen->is_wrong(); }
  [[nodiscard]] std::string story() const;
};

class Campaign {
 public:
  /// `steady_s` is how much traffic finds each open loop's true J/token at its rate.
  explicit Campaign(double steady_s) : steady_s_(steady_s) {}

  /// One run without a fault, then `faults` with one each. The seed picks the job, and the kinds in turn.
  std::vector<Run> round(std::uint64_t seed, int faults);
  /// A run whose fault nothing can reveal: it is only a change, and it is there from before the traffic to the end.
  Run with_lasting_fault(std::uint64_t seed);
  Run with_fault(const Setting& setting, const Fault& fault);

 private:
  void score(std::vector<Run>& runs);

  double steady_s_;
  std::map<const Job*, double> steady_j_per_token_;
};

}  // namespace tokwatt::faults
