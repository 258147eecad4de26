#include "planner/fit/fit.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::planner {
namespace {

constexpr double tiny = 1e-6;

double lowest_log(const FreeConstant& constant) { return std::log(std::max(constant.info->low, tiny)); }
double highest_log(const FreeConstant& constant) { return std::log(constant.info->high); }
double centre_log(const FreeConstant& constant) { return std::log(std::max(constant.centre, tiny)); }

/// Solves a symmetric positive-definite system, of which only the upper triangle is read.
std::vector<double> solve(std::vector<std::vector<double>> matrix, std::vector<double> right) {
  const std::size_t size = right.size();
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t row = pivot + 1; row < size; ++row) {
      const double factor = matrix[pivot][row] / matrix[pivot][pivot];
      for (std::size_t column = row; column < size; ++column) matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (std::size_t row = size; row-- > 0;) {
    for (std::size_t column = row + 1; column < size; ++column) right[row] -= matrix[row][column] * right[column];
    right[row] /= matrix[row][row];
  }
  return right;
}

}  // namespace

Fitter::Fitter(const std::vector<Observation>& rows, const Constants& base, const FitRules& rules)
    : rows_(rows), base_(base), rules_(rules) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    predictors_.push_back(quick_predictor(rows[row], base));
    for (const Quantity quantity : all_quantities) {
      if (!rows[row].weight[quantity]) continue;
      terms_.push_back({row, quantity});
      weights_.push_back(*rows[row].weight[quantity]);
    }
  }
  // Most rows do not depend on most constants, and knowing which saves most of the work.
  const Vector errors = residuals(predictors_, base, weights_);
  for (const FreeConstant& constant : rules.free) {
    Constants halved = base;
    constant.info->in(halved) /= 2;
    Vector depends = residuals(predictors_, halved, weights_);
    for (std::size_t term = 0; term < depends.size(); ++term) depends[term] = depends[term] != errors[term] ? 1 : 0;
    if (std::count(depends.begin(), depends.end(), 1.0) == 0) continue;
    free_.push_back(constant);
    depends_.push_back(depends);
  }
}

Constants Fitter::without(const Filter& left_out) const {
  Vector weights = weights_;
  for (std::size_t term = 0; term < terms_.size(); ++term) {
    // The idle baseline is listed with a run's first level, but is no part of it.
    if (terms_[term].quantity != Quantity::idle_power && left_out(rows_[terms_[term].row])) weights[term] = 0;
  }
  return fitted(weights);
}

Constants Fitter::fitted(const Vector& weights) const {
  Vector logs(free_.size());
  std::transform(free_.begin(), free_.end(), logs.begin(), centre_log);
  logs = minimise(predictors_, logs, weights);
  for (int refresh = 0; refresh < rules_.refreshes; ++refresh) {
    Predictors predictors(rows_.size());
    for (std::size_t term = 0; term < terms_.size(); ++term) {
      const std::size_t row = terms_[term].row;
      if (weights[term] == 0 || predictors[row]) continue;
      const bool afresh = !rules_.refreshed || rules_.refreshed(rows_[row]);
      predictors[row] = afresh ? quick_predictor(rows_[row], constants_at(logs)) : predictors_[row];
    }
    logs = minimise(predictors, logs, weights);
  }
  return rules_.mend ? mended(constants_at(logs), weights) : constants_at(logs);
}

Constants Fitter::mended(const Constants& found, const Vector& weights) const {
  Constants changed = found;
  for (std::size_t term = 0; term < terms_.size(); ++term) {
    if (weights[term] > 0 && terms_[term].quantity != Quantity::idle_power)
      changed = rules_.mend(rows_[terms_[term].row], changed);
  }
  Constants base = base_;
  FitRules others = rules_;
  others.free.clear();
  for (const FreeConstant& constant : free_) {
    if (constant.info->in(changed) == constant.info->in(found)) {
      others.free.push_back(constant);
    } else {
      constant.info->in(base) = constant.info->in(changed);
    }
  }
  return others.free.size() == free_.size() ? found : Fitter(rows_, base, others).fitted(weights);
}

Constants Fitter::constants_at(const Vector& logs) const {
  Constants constants = base_;
  for (std::size_t i = 0; i < free_.size(); ++i) {
    free_[i].info->in(constants) = std::clamp(std::exp(logs[i]), free_[i].info->low, free_[i].info->high);
  }
  return constants;
}

Fitter::Vector Fitter::residuals(const Predictors& predictors, const Constants& constants,
                                 const Vector& weights) const {
  // A model that cannot keep up with a rate has no TTFT: count that as far too long, not as no error.
  constexpr double unbounded_log_error = 3;
  Vector errors(terms_.size());
  const Observation* predicted = nullptr;
  ByQuantity<double> values;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    if (weights[i] == 0) continue;
    const Observation& row = rows_[terms_[i].row];
    if (predicted != &row) values = predictors[terms_[i].row](constants);
    predicted = &row;
    const std::optional<double>& value = values[terms_[i].quantity];
    errors[i] = value ? std::log(std::max(*value / *row.measured[terms_[i].quantity], tiny)) : unbounded_log_error;
  }
  return errors;
}

Fitter::Matrix Fitter::jacobian(const Predictors& predictors, const Vector& logs, const Vector& errors,
                                const Vector& weights) const {
  constexpr double nudge = -1e-3;  // downward, since some constants sit at their upper limit
  Matrix slopes;
  for (std::size_t i = 0; i < free_.size(); ++i) {
    Constants nudged = constants_at(logs);
    free_[i].info->in(nudged) *= std::exp(nudge);
    Vector wanted = depends_[i];
    for (std::size_t term = 0; term < wanted.size(); ++term) wanted[term] *= weights[term];
    Vector column = residuals(predictors, nudged, wanted);
    for (std::size_t term = 0; term < column.size(); ++term)
      column[term] = wanted[term] == 0 ? 0 : (column[term] - errors[term]) / nudge;
    slopes.push_back(std::move(column));
  }
  return slopes;
}

double Fitter::cost(const Vector& logs, const Vector& errors, const Vector& weights) const {
  double total = 0;
  for (std::size_t term = 0; term < errors.size(); ++term) {
    total += weights[term] * 2 * (std::sqrt(1 + std::pow(errors[term] / rules_.noise, 2)) - 1);
  }
  for (std::size_t i = 0; i < free_.size(); ++i)
    total += std::pow((logs[i] - centre_log(free_[i])) / free_[i].spread, 2);
  return total;
}

Fitter::Vector Fitter::stepped(const Vector& logs, const Vector& errors, const Vector& weights, const Matrix& slopes,
                               double damping) const {
  const std::size_t size = free_.size();
  Vector pull(errors.size());
  for (std::size_t term = 0; term < errors.size(); ++term)
    pull[term] = weights[term] / (rules_.noise * std::hypot(rules_.noise, errors[term]));

  Matrix curvature(size, Vector(size));
  Vector descent(size);
  for (std::size_t i = 0; i < size; ++i) {
    const double precision = 1 / (free_[i].spread * free_[i].spread);
    descent[i] = precision * (centre_log(free_[i]) - logs[i]);
    for (std::size_t term = 0; term < errors.size(); ++term) {
      const double pulled = pull[term] * slopes[i][term];
      if (pulled == 0) continue;
      descent[i] -= pulled * errors[term];
      for (std::size_t j = i; j < size; ++j) curvature[i][j] += pulled * slopes[j][term];
    }
    const bool pinned = descent[i] > 0 ? logs[i] >= highest_log(free_[i]) : logs[i] <= lowest_log(free_[i]);
    curvature[i][i] += pinned ? 1e12 : precision + damping;
  }
  Vector next = solve(curvature, descent);
  for (std::size_t i = 0; i < size; ++i)
    next[i] = std::clamp(logs[i] + next[i], lowest_log(free_[i]), highest_log(free_[i]));
  return next;
}

Fitter::Vector Fitter::minimise(const Predictors& predictors, Vector logs, const Vector& weights) const {
  constexpr int most_jacobians = 60;
  constexpr int most_steps = 12;
  constexpr double settled = 0.1;  // of the cost, in which a constant that is one deviation off adds 1
  Vector errors = residuals(predictors, constants_at(logs), weights);
  double present = cost(logs, errors, weights);
  for (int round = 0; round < most_jacobians; ++round) {
    // A Jacobian costs as much as dozens of steps, so each is used for as long as it gives progress.
    const Matrix slopes = jacobian(predictors, logs, errors, weights);
    const double before = present;
    double damping = 0;
    for (int step = 0; step < most_steps; ++step) {
      const Vector trial = stepped(logs, errors, weights, slopes, damping);
      const Vector trial_errors = residuals(predictors, constants_at(trial), weights);
      const double gain = present - cost(trial, trial_errors, weights);
      if (gain > 0) {
        logs = trial;
        errors = trial_errors;
        present -= gain;
      }
      if (present < before ? gain < settled / 4 : std::abs(gain) < tiny) break;
      if (gain <= 0) damping = std::max(8 * damping, 1.0);
    }
    if (before - present < settled) break;
  }
  return logs;
}

}  // namespace tokwatt::planner
