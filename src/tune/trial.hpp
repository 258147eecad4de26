#pragma once

#include "analysis/result.hpp"
#include "recording/recording.hpp"
#include "tune/registration.hpp"

// What a tuning run holds. Its levels' steps say which candidate each is of, so the recording is its only state.
namespace tokwatt::tune {

/// A screen is quick. The others are fully warmed, and only those that confirm enter the saving.
enum class Stage { screen, refine, confirm };
const char* stage_name(Stage stage);

struct Step {
  Candidate candidate;
  Stage stage = Stage::screen;
  /// The earlier screens of the candidate, or refinements of its variant. To confirm, the attempt times `most_repeats`
  /// plus the pair.
  int round = 0;
};

/// As Level::step.
int number_of(const Step& step, const Space& space);

/// Steps with the same number get the same arrivals and lengths, so that luck cannot tell their settings apart: every
/// screen, and each variant's first, second or later refinement. A confirming run shares with none.
std::optional<int> draws_of(const Step& step);

struct Trial : Step {
  std::optional<analysis::LevelResult> level;  ///< absent for a server that failed
  std::string failure;
  std::optional<analysis::Figure> j_per_token;  ///< of embeddings, for each input token
  /// Latency over its target, for the last request that must meet them: up to 1 passes. Unknown without targets.
  std::optional<double> strain;
  std::vector<float> log_strains;  ///< of each request that a warmed run took at its full heat, in order
  bool keeps_up = false;
  bool meets_targets = false;
  std::string detail;  ///< on those two
};

using Runs = std::vector<const Trial*>;

int count_in(const std::vector<Trial>& trials, Stage stage);
/// Those that have a level.
int count_measured(const std::vector<Trial>& trials);

Trial read_trial(const recording::Recording& recording, const Level& level, const Space& space);

/// The event that keeps a variant's failure with the run.
Event failure_event(const Space& space, int variant, const std::string& cause);
Trial failed_trial(const Space& space, int variant, const std::string& cause);

/// Every finished level and every failure, in order.
std::vector<Trial> read_trials(const recording::Recording& recording, const Space& space);

/// Whether the search came to its end, and nothing was measured since.
bool is_finished(const RunInfo& info, const std::vector<Trial>& trials);

/// From the first level to the last, without the time before each resume.
double seconds_spent(const recording::Recording& recording);

}  // namespace tokwatt::tune
