#include "tune/campaign.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text_table.hpp"
#include "stats/summary.hpp"
#include "tune/forecast.hpp"
#include "tune/search.hpp"

namespace tokwatt::tune {
namespace {

constexpr double least_start_timeout_s = 60;

/// A resumed run has not started a server yet, but the gaps between its levels show how long that takes.
double recorded_start_s(const recording::Recording& recording, const std::vector<Trial>& trials) {
  std::vector<double> gaps_s;
  for (std::size_t at = 1; at < trials.size() && !recording.info().simulated; ++at) {
    const Trial& before = trials[at - 1];
    if (before.level && trials[at].level && before.candidate.variant != trials[at].candidate.variant)
      gaps_s.push_back(trials[at].level->level.start_s - before.level->level.drained_s.value_or(0));
  }
  return stats::percentile(gaps_s, 0).value_or(0);
}

class Campaign {
 public:
  Campaign(const Registration& registered, const Methods& methods, run::RunFolder& folder, Testbed* testbed,
           const run::Observer& observer)
      : registered_(registered),
        space_(registered.space),
        methods_(methods),
        folder_(folder),
        testbed_(testbed),
        observer_(observer) {}

  void run() {
    if (folder_.resumed()) {
      const auto recording = recording::open_recording(folder_.path());
      trials_ = read_trials(*recording, space_);
      if (is_finished(recording->info(), trials_) && count_in(trials_, Stage::confirm) > 0) return;
      spent_before_s_ = seconds_spent(*recording);
      recorded_start_s_ = recorded_start_s(*recording, trials_);
    }
    while (const std::optional<Step> step =
               next_step(registered_, methods_.warmed().method.targets, trials_, pace(), forecast())) {
      if (observer_.interrupts() > 0) throw run::Interrupted();
      take(*step);
    }
    Pace unhurried = pace();
    unhurried.left_s = HUGE_VAL;
    if (trials_.size() == 1 && next_step(registered_, methods_.warmed().method.targets, trials_, unhurried)) {
      folder_.note_deviation(
          "budget_too_short",
          formatted("The budget left no room to try and confirm anything but the baseline, with {:.0f} s for each "
                    "start of the server. Go on with --resume and a larger --budget.",
                    pace().start_s));
    }
    folder_.expect_levels(count_measured(trials_));
  }

 private:
  [[nodiscard]] double usual_s(bool screens) const {
    std::vector<double> times_s;
    for (const Trial& trial : trials_) {
      if (!trial.level || !trial.keeps_up || (trial.stage == Stage::screen) != screens) continue;
      const Level& level = trial.level->level;
      times_s.push_back(methods_.warmed().method.idle_s + level.drained_s.value_or(level.start_s) - level.start_s);
    }
    return stats::mean(times_s).value_or(methods_.expected_s(screens ? Stage::screen : Stage::confirm));
  }

  [[nodiscard]] Pace pace() const {
    const double spent_s = spent_before_s_ + (testbed_ != nullptr ? clock_.now_s() : 0);
    const double start_s = testbed_ != nullptr && testbed_->start_s() > 0 ? testbed_->start_s() : recorded_start_s_;
    const double screen_s = usual_s(true);
    return {registered_.rules.budget_s - spent_s, screen_s, std::max(usual_s(false), screen_s), start_s};
  }

  const Forecast& forecast() {
    if (trials_.empty() || !trials_.front().level || std::exchange(planner_asked_, true)) return forecast_;
    if (testbed_ == nullptr && methods_.warmed().deployment_json == "{}") return forecast_;
    try {
      forecast_ = planner_forecast(space_, recording::open_recording(folder_.path())->info(), *trials_.front().level);
      observer_.note("The planner orders the candidates, calibrated by the trials.");
    } catch (const InputError& error) {
      observer_.note(formatted("note: the trials alone order the candidates, without the planner: {}", error.what()));
    }
    return forecast_;
  }

  void take(const Step& step) {
    const int variant = step.candidate.variant;
    bool preparing = true;
    bool loading = false;
    try {
      const run::RunSpec spec = methods_.spec_for(step, space_);
      if (testbed_ != nullptr) prepare(step);
      preparing = false;
      Level level;
      folder_.measure(spec, {}, [&](run::Sweep& sweep, run::LevelRunner& runner) {
        loading = true;
        level = sweep.take(runner, spec.method.levels.front());
      });
      keep(level);
    } catch (const study::StartFailure& error) {
      if (variant == 0) throw;
      keep_failure(variant, error.what());
    } catch (const InputError& error) {
      if (variant == 0 || loading) throw;
      keep_failure(variant, error.what());
    } catch (const RunError& error) {
      // A lost sensor or a full disk is no fault of the setting.
      if (variant == 0 || preparing || testbed_ == nullptr || (loading && testbed_->server_answers())) throw;
      keep_failure(variant, error.what());
    }
  }

  void prepare(const Step& step) {
    // Only fresh starts show how much starts differ, and that matters wherever the flags do.
    const auto changes_flags = [](const Trial& trial) {
      return trial.stage == Stage::confirm && trial.candidate.variant != 0;
    };
    if (step.stage == Stage::confirm && (step.candidate.variant != 0 || std::ranges::any_of(trials_, changes_flags)))
      testbed_->stop_server();
    // A setting that hangs must not use up the time for confirming.
    const bool may_hang = step.candidate.variant != 0 && step.stage == Stage::screen;
    const double allowed_s =
        std::max(std::round(Budget(registered_, trials_, pace()).searching_s()), least_start_timeout_s);
    testbed_->prepare(space_, step.candidate, may_hang ? allowed_s : HUGE_VAL);
  }

  void keep(const Level& level) {
    const auto recording = recording::open_recording(folder_.path());
    const Trial& trial = trials_.emplace_back(read_trial(*recording, level, space_));
    observer_.note(formatted("{}. {}: {} J/token; {}", trials_.size(), printable(level.label),
                             figure_text(trial.j_per_token ? std::optional(trial.j_per_token->value) : std::nullopt),
                             trial.detail));
    if (testbed_ == nullptr) {
      spent_before_s_ = seconds_spent(*recording);
      return;
    }
    // It may have died, or still be working off its queue.
    if (!trial.keeps_up) testbed_->stop_server();
    for (const analysis::Condition& condition : trial.level->conditions) {
      if (condition.name == "no_co_tenant" && !condition.met && trial.keeps_up && testbed_->limits() != nullptr)
        throw RunError(
            formatted("another tenant may be on the GPU ({}), so its power limit is put back.", condition.detail));
    }
  }

  void keep_failure(int variant, const std::string& message) {
    if (testbed_ != nullptr) testbed_->stop_server();
    observer_.note(formatted("{}. {} failed: {}", trials_.size() + 1, space_.changes(variant), message));
    // The lines after the first are the server's own output, which can hold keys.
    const std::string cause = message.substr(0, message.find('\n'));
    const Event event = failure_event(space_, variant, cause);
    folder_.note_deviation(event.code, event.message);
    folder_.save_notes();
    trials_.push_back(failed_trial(space_, variant, cause));
  }

  const Registration& registered_;
  const Space& space_;
  const Methods& methods_;
  run::RunFolder& folder_;
  Testbed* testbed_;
  const run::Observer& observer_;
  std::vector<Trial> trials_;
  Forecast forecast_;
  bool planner_asked_ = false;
  SteadyClock clock_;
  double spent_before_s_ = 0;  ///< before `clock_` began, or all of it in virtual time
  double recorded_start_s_ = 0;
};

}  // namespace

void run_campaign(const Registration& registered, const Methods& methods, run::RunFolder& folder, Testbed* testbed,
                  const run::Observer& observer) {
  Campaign(registered, methods, folder, testbed, observer).run();
}

}  // namespace tokwatt::tune
