#pragma once

#include "tune/trial.hpp"

namespace tokwatt::tune {

/// How long things take, so far as that is known by now.
struct Pace {
  double left_s = 0;  ///< of the budget
  double screen_s = 0;
  double warmed_s = 0;
  double start_s = 0;  ///< of the server
};

/// What the time and the trials that are left allow. Confirming comes first, then a few refining runs, then screens.
class Budget {
 public:
  Budget(const Registration& registered, const std::vector<Trial>& trials, const Pace& pace);

  /// What is left beside the time that is set aside for confirming.
  [[nodiscard]] double searching_s() const { return pace_.left_s - confirming_s(); }
  [[nodiscard]] int screens_left(bool restarts) const;
  [[nodiscard]] int refinements_left(bool restarts) const;
  [[nodiscard]] bool affords_a_pair(bool restarts) const { return pace_.left_s >= pair_s(restarts); }

 private:
  [[nodiscard]] double pair_s(bool restarts) const { return 2 * (pace_.warmed_s + (restarts ? pace_.start_s : 0)); }
  [[nodiscard]] double confirming_s() const;

  Rules rules_;
  Pace pace_;
  bool varies_flags_;
  bool varies_limit_;
  int refinements_;
  int trials_left_;
};

}  // namespace tokwatt::tune
