#pragma once

#include <unistd.h>

#include <filesystem>

#include "analysis/latency.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"
#include "support/simulated_level.hpp"
#include "tune/conclusion.hpp"
#include "tune/tuning.hpp"

// `tune --demo` on seeded loads and targets, and the truth to hold it to, which comes straight from the engine.
namespace tokwatt::tune::cases {

struct Setting {
  double limit_w = simulator::highest_limit_w;
  int max_num_seqs = simulator::EngineSpec().max_batch;
  int max_batched_tokens = simulator::EngineSpec().max_prefill_tokens;
};

struct Case {
  std::uint64_t seed = 0;
  support::Scenario load;
  Targets targets;
};

inline support::Scenario set_to(support::Scenario load, const Setting& setting) {
  load.gpu.lowered_limit_w = setting.limit_w;
  load.engine.max_batch = setting.max_num_seqs;
  load.engine.max_prefill_tokens = setting.max_batched_tokens;
  return load;
}

struct Served {
  std::vector<Request> requests;
  double j_per_token = 0;

  [[nodiscard]] double attainment(const Targets& targets) const {
    const auto good =
        std::ranges::count_if(requests, [&](const Request& one) { return analysis::meets(one, targets); });
    return static_cast<double>(good) / static_cast<double>(requests.size());
  }
  [[nodiscard]] bool meets(const Targets& targets) const { return attainment(targets) >= targets.attainment; }
};

/// `seconds` of the load on a GPU that has warmed up.
inline Served served(support::Scenario load, double seconds, std::uint64_t seed) {
  constexpr double warm_s = 240;
  load.seconds = warm_s + seconds;
  simulator::Gpu gpu(load.gpu, ~seed, 0);
  Served result;
  std::vector<Request>& requests = result.requests;
  double joules = 0, joules_before = 0, tokens = 0;
  const auto on_arrival = [&](const simulator::Job& job, double due_s) {
    requests.push_back(
        {.due_s = due_s, .outcome = Outcome::ok, .output_tokens = job.output_tokens, .chunks = job.output_tokens});
  };
  support::drive(load, seed, gpu, on_arrival, [&](const simulator::Step& step) {
    for (const simulator::Job& job : step.started) requests[job.id].first_token_s = step.end_s;
    for (const simulator::Job& job : step.finished) requests[job.id].last_token_s = step.end_s;
    if (step.end_s > load.seconds) return;
    (step.end_s < warm_s ? joules_before : joules) = gpu.true_joules();
    if (step.end_s >= warm_s) tokens += step.tokens;
  });
  std::erase_if(requests, [](const Request& request) { return request.due_s < warm_s; });
  result.j_per_token = (joules - joules_before) / tokens;
  return result;
}

/// One in four is a closed loop. The targets leave the baseline from a little slack to much.
inline Case seeded_case(std::uint64_t seed) {
  stats::Random random(stats::mix_seed(seed, 0));
  const auto between = [&](double low, double high) { return low * std::pow(high / low, random.uniform()); };
  Case drawn{.seed = seed,
             .load = {.input_tokens = random.between(128, 1024),
                      .mean_output_tokens = 2 * random.between(48, 128),
                      .output_spread = 0.5}};
  drawn.load.rate = std::round(between(3, 14'000.0 / (drawn.load.input_tokens + drawn.load.mean_output_tokens)));
  if (seed % 4 == 0) drawn.load.concurrency = random.between(8, 48);
  const Served baseline = served(drawn.load, 600, seed);
  const auto p99_of = [&](std::optional<double> (*latency_ms)(const Request&)) {
    std::vector<double> values;
    for (const Request& request : baseline.requests) values.push_back(latency_ms(request).value());
    return stats::percentile(values, 0.99).value();
  };
  drawn.targets.ttft_ms = std::round(p99_of(analysis::ttft_ms) * between(1.5, 6));
  drawn.targets.tpot_ms = std::round(10 * p99_of(analysis::tpot_ms) * between(1.15, 2.5)) / 10;
  // Over HTTP, a client's next request misses the step that follows its answer. Here it does not, so TTFT differs.
  if (drawn.load.concurrency) drawn.targets.ttft_ms = 10'000;
  return drawn;
}

inline constexpr int lowest_searched_w = 240;

inline Asked asked_for(const Case& one) {
  Asked asked{.vary = {"max-num-seqs=24,64", "max-num-batched-tokens=256"},
              .power_limit = formatted("{}:700", lowest_searched_w)};
  run::RunPatch& patch = asked.patch;
  const int answer = one.load.mean_output_tokens;
  patch.demo = true;
  patch.seed = one.seed;
  patch.input_len = std::to_string(one.load.input_tokens);
  patch.output_len = formatted("uniform:{}:{}", answer / 2, answer + answer / 2);
  (one.load.concurrency ? patch.concurrencies : patch.rates) =
      formatted("{}", one.load.concurrency ? *one.load.concurrency : one.load.rate);
  patch.goodput = {{formatted("ttft:{}", *one.targets.ttft_ms), formatted("tpot:{}", *one.targets.tpot_ms)}};
  return asked;
}

/// The batch never comes near any of these values, so they are all one setting. Every other GPU's room drifts.
inline Asked asked_in_vain(std::uint64_t seed) {
  Asked asked{.vary = {"max-num-seqs=300,400,500,600,700"}};
  asked.patch.demo = true;
  if (seed % 2 == 1) {
    asked.patch.demo_gpu = "drifting";
    // Its gate would often time out, and runs that are not valid can claim nothing.
    asked.patch.warmup = "120";
  }
  asked.patch.seed = seed;
  asked.patch.rates = "4";
  asked.patch.output_len = "uniform:32:96";
  asked.patch.goodput = {{"ttft:500", "tpot:50"}};
  return asked;
}

inline Conclusion tuned(Asked asked) {
  const std::filesystem::path folder = std::filesystem::temp_directory_path() / formatted("tokwatt-tune-{}", getpid());
  std::filesystem::remove_all(folder);
  asked.destination.folder = folder;
  tune(asked, {});
  Conclusion conclusion = conclude(*recording::open_recording(folder)).value();
  std::filesystem::remove_all(folder);
  return conclusion;
}

inline Setting setting_of(const Measured& measured, const Space& space) {
  const Words command = space.applied(space.serve, measured.candidate.variant);
  Setting setting{measured.power_limit_w.value()};
  if (const auto value = value_of(command, "--max-num-seqs")) setting.max_num_seqs = std::stoi(*value);
  if (const auto value = value_of(command, "--max-num-batched-tokens")) setting.max_batched_tokens = std::stoi(*value);
  return setting;
}

struct GridPoint {
  Setting setting;
  double j_per_token = 0;
  double attainment = 0;
};

/// Every combination of the flags at every 20 W, each for `seconds` of the same arrivals. The least energy comes first.
inline std::vector<GridPoint> grid_of(const Case& one, double seconds) {
  std::vector<GridPoint> grid;
  for (const int max_num_seqs : {Setting().max_num_seqs, 24, 64}) {
    for (const int max_batched_tokens : {Setting().max_batched_tokens, 256}) {
      for (int limit_w = lowest_searched_w; limit_w <= simulator::highest_limit_w; limit_w += 20) {
        const Setting setting{static_cast<double>(limit_w), max_num_seqs, max_batched_tokens};
        const Served result = served(set_to(one.load, setting), seconds, one.seed + 1000);
        grid.push_back({setting, result.j_per_token, result.attainment(one.targets)});
      }
    }
  }
  std::ranges::stable_sort(grid, {}, &GridPoint::j_per_token);
  return grid;
}

template <typename Meets>
Setting first_that(const std::vector<GridPoint>& grid, Meets meets) {
  const auto found = std::ranges::find_if(grid, meets);
  return found == grid.end() ? Setting() : found->setting;
}

struct Score {
  Setting pick;
  Setting best;
  int trials = 0;
  double excess = 0;  ///< the pick's true J/token over that of the grid's best
  /// The same, where the grid is judged by six times as much traffic, so that less of its best is luck.
  double steady_excess = 0;
  bool meets_afresh = false;
  bool best_meets_afresh = false;
  double true_saving = 0;
  std::optional<analysis::Interval> saving;

  [[nodiscard]] bool covers() const { return saving && saving->low <= true_saving && true_saving <= saving->high; }
};

inline Score score(const Case& one, double grid_s) {
  const Conclusion conclusion = tuned(asked_for(one));
  const auto truth = [&](const Setting& setting) { return support::true_j_per_token(set_to(one.load, setting), 6000); };
  const std::vector<GridPoint> grid = grid_of(one, grid_s);
  const Setting steady_best = first_that(grid, [&](const GridPoint& point) {
    constexpr double hopeless_under = 0.9;
    return point.attainment >= hopeless_under &&
           served(set_to(one.load, point.setting), 6 * grid_s, one.seed + 3000).meets(one.targets);
  });
  Score result{setting_of(conclusion.best().value(), conclusion.space),
               first_that(grid, [&](const GridPoint& point) { return point.attainment >= one.targets.attainment; })};
  result.trials = count_in(conclusion.trials, Stage::screen) + count_in(conclusion.trials, Stage::refine);
  const double picked = truth(result.pick);
  result.excess = picked / truth(result.best) - 1;
  result.steady_excess = picked / truth(steady_best) - 1;
  // As long as the windows of `measure`.
  const auto meets_afresh = [&](const Setting& setting) {
    return served(set_to(one.load, setting), 720, one.seed + 2000).meets(one.targets);
  };
  result.meets_afresh = meets_afresh(result.pick);
  result.best_meets_afresh = meets_afresh(result.best);
  result.saving = conclusion.saving;
  if (result.saving) result.true_saving = 1 - truth(setting_of(*conclusion.finalist, conclusion.space)) / truth({});
  return result;
}

}  // namespace tokwatt::tune::cases
