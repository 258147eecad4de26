#include "tune/ordering.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace tokwatt::tune {
namespace {

/// How a trial that failed or fell behind counts, and a candidate that the forecast would not start.
constexpr double hopeless_log_strain = 2;
/// Where the limit can fall, a tenth less latency is worth about this many tenths of the energy.
constexpr double worth_of_slack = 0.5;
/// A value that no trial has had may save this much. Two at once could not be told apart.
constexpr double hope_of_a_new_value = 0.03;

/// A constant, and an effect for each choice of each flag that is shrunk toward none.
class Effects {
 public:
  using Row = std::pair<std::vector<int>, double>;

  Effects(const Space& space, const std::vector<Row>& rows) {
    for (const Varied& one : space.varied) effects_.emplace_back(one.choices(), 0.0);
    for (int sweep = 0; sweep < 50 && !rows.empty(); ++sweep) {
      for (const auto& [choices, value] : rows) constant_ += (value - of(choices)) / static_cast<double>(rows.size());
      for (std::size_t flag = 0; flag < effects_.size(); ++flag) {
        for (int choice = 1; choice < std::ssize(effects_[flag]); ++choice) refit(flag, choice, rows);
      }
    }
  }

  [[nodiscard]] double of(const std::vector<int>& choices) const {
    double sum = constant_;
    for (std::size_t flag = 0; flag < choices.size(); ++flag) sum += effects_[flag][choices[flag]];
    return sum;
  }

 private:
  void refit(std::size_t flag, int choice, const std::vector<Row>& rows) {
    effects_[flag][choice] = 0;
    double unexplained = 0;
    double count = 0.2;
    for (const auto& [choices, value] : rows) {
      if (choices[flag] != choice) continue;
      unexplained += value - of(choices);
      ++count;
    }
    effects_[flag][choice] = unexplained / count;
  }

  double constant_ = 0;
  std::vector<std::vector<double>> effects_;
};

int new_values_in(const std::vector<int>& choices, const Space& space, const std::vector<Trial>& trials) {
  int count = 0;
  for (std::size_t flag = 0; flag < choices.size(); ++flag) {
    const auto had_it = [&](const Trial& trial) {
      return space.choices_of(trial.candidate.variant)[flag] == choices[flag];
    };
    count += std::ranges::any_of(trials, had_it) ? 0 : 1;
  }
  return count;
}

}  // namespace

std::optional<int> most_promising_variant(const Space& space, const std::vector<Trial>& trials, int limit,
                                          const Forecast& forecast) {
  const auto expected = [&](Candidate candidate) { return forecast ? forecast(candidate) : Outlook(); };
  std::set<int> tried;
  std::vector<Effects::Row> energies;
  std::vector<Effects::Row> strains;
  for (const Trial& trial : trials) {
    const int variant = trial.candidate.variant;
    tried.insert(variant);
    // Trials far from this limit would pass its effect off as that of their flags.
    const auto away = [&](const Trial& one) { return std::abs(one.candidate.limit - limit); };
    const auto is_nearer = [&](const Trial& other) {
      return other.candidate.variant == variant && away(other) < away(trial);
    };
    const std::optional<Outlook> before = expected(trial.candidate);
    if (!before || std::ranges::any_of(trials, is_nearer)) continue;
    const std::optional<Outlook> seen = outlook_of(trial);
    if (seen) energies.emplace_back(space.choices_of(variant), seen->energy - before->energy);
    strains.emplace_back(space.choices_of(variant), (seen ? seen->strain : hopeless_log_strain) - before->strain);
  }
  const Effects energy(space, energies);
  const Effects strain(space, strains);

  std::optional<std::pair<double, int>> best;
  for (int variant = 0; variant < space.variants(); ++variant) {
    if (tried.contains(variant)) continue;
    const std::vector<int> choices = space.choices_of(variant);
    double cost = HUGE_VAL;
    if (const std::optional<Outlook> before = expected({variant, limit})) {
      const double log_strain = before->strain + strain.of(choices);
      const int new_values = new_values_in(choices, space, trials);
      cost = before->energy + energy.of(choices) + std::max(log_strain, 0.0) +
             (limit > 0 ? worth_of_slack * log_strain : 0) - (new_values > 0 ? hope_of_a_new_value / new_values : 0);
    }
    if (!best || cost < best->first) best = {cost, variant};
  }
  return best ? std::optional(best->second) : std::nullopt;
}

std::optional<int> most_promising_limit(const Trial& trial, const Forecast& forecast) {
  const std::optional<Outlook> seen = outlook_of(trial);
  const std::optional<Outlook> before = forecast ? forecast(trial.candidate) : std::nullopt;
  if (!seen || !before) return std::nullopt;
  std::optional<int> best;
  double least_energy = before->energy;
  for (int limit = trial.candidate.limit - 1; limit >= 0; --limit) {
    const std::optional<Outlook> there = forecast({trial.candidate.variant, limit});
    if (!there || there->strain + seen->strain - before->strain > 0) break;
    if (there->energy >= least_energy) continue;
    least_energy = there->energy;
    best = limit;
  }
  return best;
}

}  // namespace tokwatt::tune
