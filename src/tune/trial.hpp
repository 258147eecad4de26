#pragma once

#include "analysis/result.hpp"
#include "recording/recording.hpp"
#include "tune/space.hpp"

// What a tuning run holds. Its levels' steps say which candidate each is of, so the recording is its only state.
namespace tokwatt::tune {

struct Rules {
  double budget_s = 7200;
  int trials = 20;  ///< of the search, the baseline's among them
  int repeats = 3;  ///< pairs of confirming runs
};
inline constexpr int most_trials = 100;
inline constexpr int most_repeats = 16;

/// What a run was begun with.
struct Registration {
  Space space;
  Rules rules;
};

/// As RunInfo::protocol_json.
std::string registration_json(const Registration& registration);
/// Nothing for a run that `tune` did not make.
std::optional<Registration> registration_of(const RunInfo& info);

/// A screen is quick. The others are fully warmed, and only those that confirm enter the saving.
enum class Stage { screen, refine, confirm };
const char* stage_name(Stage stage);

struct Step {
  Candidate candidate;
  Stage stage = Stage::screen;
  int round = 0;  ///< tells repeats apart; to confirm, the attempt times `most_repeats` plus the pair
};

/// As Level::step.
int number_of(const Step& step, const Space& space);

struct Trial : Step {
  std::optional<analysis::LevelResult> level;  ///< absent for a server that failed
  std::string failure;
  std::optional<analysis::Figure> j_per_token;  ///< of embeddings, for each input token
  /// Latency over its target, for the last request that must meet them: up to 1 passes. Unknown without targets.
  std::optional<double> strain;
  double strain_error = 0;  ///< the standard error of its logarithm
  bool keeps_up = false;
  bool meets_targets = false;
  std::string detail;  ///< on those two
};

Trial read_trial(const recording::Recording& recording, const Level& level, const Space& space);

/// The event that keeps a variant's failure with the run.
Event failure_event(const Space& space, int variant, const std::string& cause);
Trial failed_trial(const Space& space, int variant, const std::string& cause);

/// Every finished level and every failure, in order.
std::vector<Trial> read_trials(const recording::Recording& recording, const Space& space);

}  // namespace tokwatt::tune
