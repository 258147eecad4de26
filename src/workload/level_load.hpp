#pragma once

#include <cstdint>
#include <optional>

namespace tokwatt::workload {

/// How much of a workload one level offers.
struct LevelLoad {
  int level = 0;  ///< Level::index; with the run's seed it makes the prompts, so none is ever sent twice
  int step = 0;   ///< Level::step; with the run's seed it makes the schedule
  double start_s = 0;
  std::optional<double>
      rate;  ///< with `concurrency` too, that is a cap; with neither, the workload's trace is replayed
  std::optional<int> concurrency;
  std::optional<std::int64_t> request_count;
  std::optional<int> input_tokens;  ///< these two replace the workload's lengths for this level
  std::optional<int> output_tokens;
  int output_spread = 0;  ///< answers are drawn evenly from `output_tokens` less this many to plus this many
  /// In place of `step`, for levels that must get the same arrivals and lengths. Their prompts still differ, so
  /// a verbatim dataset, which a prefix cache would know again, does not heed it.
  std::optional<int> shared_draws = {};
};

/// One of `count` generators that split each level's one stream of requests between them.
struct Share {
  int index = 0;
  int count = 1;
};

}  // namespace tokwatt::workload
