#pragma once

#include <functional>
#include <vector>

#include "planner/fit/observation.hpp"

namespace tokwatt::planner {

/// A constant that a fit may move, and the normal prior on its logarithm that holds it where data is thin.
struct FreeConstant {
  const ConstantInfo* info = nullptr;
  double centre = 0;
  double spread = 0;
};

struct FitRules {
  std::vector<FreeConstant> free;
  /// The log error of an ordinary measurement. Larger ones count linearly (soft L1), so outliers pull little.
  double noise = 0.05;
  /// How often the rows are simulated afresh under the constants found so far, and fitted again.
  int refreshes = 0;
  std::function<bool(const Observation&)> refreshed = {};  ///< which rows; all of them if it is empty
  /// Given each fitted row in turn, it mends what the errors' slopes cannot show the fit.
  std::function<Constants(const Observation&, const Constants&)> mend = {};
};

/// Finds the most probable constants by damped Gauss-Newton steps on log errors. It keeps a reference to `rows`.
class Fitter {
 public:
  using Filter = std::function<bool(const Observation&)>;

  /// `base` gives the constants that are not free. Free ones that no row depends on stay as they are in it.
  Fitter(const std::vector<Observation>& rows, const Constants& base, const FitRules& rules);

  /// The fit to all rows.
  [[nodiscard]] Constants best() const { return fitted(weights_); }
  /// The fit to the rows that are left. It too starts from the priors: from the best fit, it would stay near what
  /// suits the rows left out.
  [[nodiscard]] Constants without(const Filter& left_out) const;
  [[nodiscard]] const std::vector<FreeConstant>& moved() const { return free_; }

 private:
  using Vector = std::vector<double>;
  using Matrix = std::vector<Vector>;
  using Predictors = std::vector<Predictor>;  ///< by row

  struct Term {
    std::size_t row;
    Quantity quantity;
  };

  [[nodiscard]] Constants constants_at(const Vector& logs) const;
  /// Terms with no weight are skipped, and read 0.
  [[nodiscard]] Vector residuals(const Predictors& predictors, const Constants& constants, const Vector& weights) const;
  [[nodiscard]] Matrix jacobian(const Predictors& predictors, const Vector& logs, const Vector& errors,
                                const Vector& weights) const;
  [[nodiscard]] double cost(const Vector& logs, const Vector& errors, const Vector& weights) const;
  [[nodiscard]] Vector stepped(const Vector& logs, const Vector& errors, const Vector& weights, const Matrix& slopes,
                               double damping) const;
  [[nodiscard]] Vector minimise(const Predictors& predictors, Vector logs, const Vector& weights) const;
  [[nodiscard]] Constants fitted(const Vector& weights) const;
  /// Holds the constants that `mend` changes, and fits the others again.
  [[nodiscard]] Constants mended(const Constants& found, const Vector& weights) const;

  const std::vector<Observation>& rows_;
  Constants base_;
  FitRules rules_;
  Predictors predictors_;  ///< about `base`
  std::vector<Term> terms_;
  Vector weights_;
  std::vector<FreeConstant> free_;
  Matrix depends_;  ///< by free constant and term: 1 if the term moves with it
};

}  // namespace tokwatt::planner
