#pragma once

#include "tune/trial.hpp"

// What a tuning run found. It reads nothing but the recording.
namespace tokwatt::tune {

/// A candidate's figures: from its confirming runs, or for a baseline that had none, from its screen.
struct Measured {
  Candidate candidate;
  std::optional<double> power_limit_w;
  bool meets_targets = false;
  std::optional<double> attainment;
  std::optional<analysis::Figure> j_per_token;
  std::optional<double> ttft_p99_ms;  ///< these three are means over the runs
  std::optional<double> tpot_p99_ms;
  std::optional<double> tokens_per_s;
  int confirming_runs = 0;
};

/// If the measured load went on all year, in the measured devices alone.
struct Yearly {
  analysis::Interval kwh;
  std::optional<analysis::Interval> money;
  std::optional<analysis::Interval> co2_kg;
};

enum class Verdict {
  saving,
  no_saving,
  targets_met,  ///< by the finalist and not by the baseline, though with no saving
  targets_missed,
  not_valid,
  unfinished
};
const char* verdict_name(Verdict verdict);

struct Conclusion {
  Space space;
  RunInfo info;
  std::vector<Trial> trials;
  Verdict verdict = Verdict::unfinished;
  std::optional<Measured> baseline;  ///< absent until it has been measured
  std::optional<Measured> finalist;
  std::optional<analysis::Interval>
      saving;                    ///< the finalist's, if it met the targets: a share of the baseline's J/token
  std::optional<Yearly> yearly;  ///< of a saving that is claimed
  double spent_s = 0;
  std::vector<analysis::Deviation> deviations;
  std::vector<Warning> warnings;

  [[nodiscard]] bool recommends_a_change() const {
    return verdict == Verdict::saving || verdict == Verdict::targets_met;
  }
  /// A search overloads the server on purpose, so only its confirming runs have to be valid.
  [[nodiscard]] bool stands() const { return verdict != Verdict::not_valid && verdict != Verdict::unfinished; }
  [[nodiscard]] const std::optional<Measured>& best() const { return recommends_a_change() ? finalist : baseline; }
  /// Unknown for a server that failed, and where the sensor does not tell.
  [[nodiscard]] std::optional<double> limit_w_of(const Trial& trial) const;
  /// What applies the best setting. Each is empty if that changes nothing.
  [[nodiscard]] Words serve_command() const;
  [[nodiscard]] Words limit_command() const;
  /// One sentence.
  [[nodiscard]] std::string summary() const;
};

/// Nothing for a run that `tune` did not make.
std::optional<Conclusion> conclude(const recording::Recording& recording);

}  // namespace tokwatt::tune
