#include "tune/confirmation.hpp"

#include <algorithm>

namespace tokwatt::tune {

Step Attempt::next_step(Candidate baseline) const {
  const bool finalists_turn =
      of_finalist.size() == of_baseline.size() ? pairs() % 2 == 0 : of_finalist.size() < of_baseline.size();
  return {finalists_turn ? finalist : baseline, Stage::confirm, number * most_repeats + pairs()};
}

std::vector<Attempt> attempts_in(const Space& space, const std::vector<Trial>& trials) {
  std::vector<Attempt> attempts;
  for (const Trial& trial : trials) {
    if (!trial.level && !attempts.empty() && attempts.back().finalist.variant == trial.candidate.variant)
      attempts.back().server_failed = true;
    if (trial.stage != Stage::confirm) continue;
    const int number = trial.round / most_repeats;
    if (attempts.empty() || attempts.back().number != number) attempts.push_back({number, trial.candidate});
    (trial.candidate == space.baseline() ? attempts.back().of_baseline : attempts.back().of_finalist).push_back(&trial);
  }
  return attempts;
}

std::optional<double> attainment_of(const Runs& runs) {
  double good = 0;
  double all = 0;
  for (const Trial* run : runs) {
    const analysis::ServingFigures& service = run->level->service;
    if (!service.goodput) continue;
    all += static_cast<double>(service.requests.total());
    good += service.goodput->attainment * static_cast<double>(service.requests.total());
  }
  return all > 0 ? std::optional(good / all) : std::nullopt;
}

bool can_meet_targets(const Runs& runs, const Targets& targets, int planned) {
  if (runs.empty() || !std::ranges::all_of(runs, &Trial::keeps_up)) return false;
  const auto done = static_cast<double>(runs.size());
  const double missed = (1 - attainment_of(runs).value_or(1)) * done / std::max<double>(done, planned);
  return 1 - missed >= targets.attainment - 1e-12;
}

}  // namespace tokwatt::tune
