#pragma once

#include "tune/trial.hpp"

// Fresh runs of a finalist and of the baseline, in turn.
namespace tokwatt::tune {

/// Another is made only for a finalist that missed the targets, and never for want of a saving: trying until one
/// appears would claim some that are chance.
inline constexpr int most_attempts = 3;

struct Attempt {
  int number = 0;
  Candidate finalist;
  Runs of_finalist;
  Runs of_baseline;
  bool server_failed = false;

  [[nodiscard]] int pairs() const { return static_cast<int>(std::min(of_finalist.size(), of_baseline.size())); }
  /// Finalist, baseline, baseline, finalist, and so on, which cancels a steady drift.
  [[nodiscard]] Step next_step(Candidate baseline) const;
};

/// They point into `trials`.
std::vector<Attempt> attempts_in(const Space& space, const std::vector<Trial>& trials);

/// The share of all their requests that met the targets; unknown without targets.
std::optional<double> attainment_of(const Runs& runs);

/// Whether they keep up and together meet the targets, or could with faultless runs up to `planned`.
bool can_meet_targets(const Runs& runs, const Targets& targets, int planned = 0);

}  // namespace tokwatt::tune
