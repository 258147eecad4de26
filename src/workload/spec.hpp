#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "workload/lengths.hpp"
#include "workload/recorded.hpp"

namespace tokwatt::workload {

/// The requests and their arrivals, apart from how many (LevelLoad).
struct Spec {
  Lengths input;  ///< these two are the new tokens of each turn
  Lengths output;
  int prefix_tokens = 0;  ///< shared on purpose, in front of `input`
  int prefix_count = 1;
  std::vector<DatasetPrompt> dataset;  ///< replaces `input`
  bool verbatim = false;               ///< the dataset's prompts go without a tag, so a prefix cache may know them
  std::vector<TraceEntry> trace;       ///< replaces both lengths, and the arrivals of a level that names no load
  double trace_speed = 1;
  std::optional<double> burstiness = 1;  ///< the gamma shape of the gaps: 1 is Poisson, absent is constant
  std::uint64_t seed = 0;                ///< fixes the schedule and the lengths

  Lengths turns = Lengths::fixed(1);
  Durations think;                        ///< from the end of an answer to the next turn
  std::optional<Lengths> context;         ///< a conversation's own tokens, in front of its first turn
  std::optional<Lengths> prefix_lengths;  ///< where the shared prefixes differ; `prefix_tokens` is then the longest
  std::optional<int> max_tokens;  ///< a conversation ends before the turn whose prompt and answer would pass this

  std::vector<DatasetPrompt> trace_prompts;        ///< for the trace's entries that have their words
  bool recorded_turns = false;                     ///< the file holds conversations, and `turns` only cuts them short
  double bytes_per_token = usual_bytes_per_token;  ///< of the file's words
  int image_tokens = 0;                            ///< what made-up images add to each turn

  /// The requests whose words the file gives.
  [[nodiscard]] const std::vector<DatasetPrompt>& own_prompts() const {
    return trace.empty() ? dataset : trace_prompts;
  }

  /// The prefixes lie evenly over their distribution.
  [[nodiscard]] int tokens_of_prefix(int prefix) const {
    return prefix_lengths ? prefix_lengths->quantile((prefix + 0.5) / prefix_count) : prefix_tokens;
  }
};

}  // namespace tokwatt::workload
