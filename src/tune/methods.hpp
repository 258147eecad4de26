#pragma once

#include "run/spec.hpp"
#include "tune/trial.hpp"

namespace tokwatt::tune {

/// How a trial is measured. The user's flags time the warmed runs, and a screen is the shorter of that and a minute.
class Methods {
 public:
  /// Throws InputError unless the flags name one steady load on one server.
  explicit Methods(const run::RunPatch& asked);

  /// The flags of a warmed run at the baseline.
  [[nodiscard]] const run::RunSpec& warmed() const { return warmed_spec_; }
  /// With its one level. Throws InputError for a value that the demo's server does not take.
  [[nodiscard]] run::RunSpec spec_for(const Step& step, const Space& space) const;
  /// With its idle baseline, and without a start of the server.
  [[nodiscard]] double expected_s(Stage stage) const;

 private:
  run::RunPatch warmed_;
  run::RunPatch screen_;
  run::RunSpec warmed_spec_;
};

/// Throws InputError for a flag that the demo's server lacks.
void check_demo_flags(const std::vector<Varied>& varied);

}  // namespace tokwatt::tune
