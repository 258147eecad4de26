#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workload/lengths.hpp"

namespace tokwatt::workload {

/// One of the user's own prompts. Its texts are JSON already, so that sending it is only a copy.
struct DatasetPrompt {
  std::string text;           ///< the inside of a JSON string: the prompt, or the first message's content
  std::string role = "user";  ///< of the first message
  std::string messages;       ///< the later messages, each after a comma
  std::optional<int> output_tokens;
  int answer_bytes = 0;  ///< the size of a recorded answer, from which the handshake sets `output_tokens`
};

struct TraceEntry {
  double time_s = 0;  ///< from the first entry
  int input_tokens = 0;
  int output_tokens = 0;
  std::vector<std::int64_t> blocks;  ///< equal ids stand for equal text, of Spec::block_tokens each
};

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
  int block_tokens = 512;                ///< of the trace

  Lengths turns = Lengths::fixed(1);
  Durations think;                        ///< from the end of an answer to the next turn
  std::optional<Lengths> context;         ///< a conversation's own tokens, in front of its first turn
  std::optional<Lengths> prefix_lengths;  ///< where the shared prefixes differ; `prefix_tokens` is then the longest
  std::optional<int> max_tokens;  ///< a conversation ends before the turn whose prompt and answer would pass this

  /// The prefixes lie evenly over their distribution.
  [[nodiscard]] int tokens_of_prefix(int prefix) const {
    return prefix_lengths ? prefix_lengths->quantile((prefix + 0.5) / prefix_count) : prefix_tokens;
  }
};

}  // namespace tokwatt::workload
