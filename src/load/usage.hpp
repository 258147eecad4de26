#pragma once

#include <optional>

// Servers and gateways disagree on whether reasoning is a part of the completion's count or stands beside it.
namespace tokwatt::load {

/// The counts in one event, whatever their spelling. Servers write 0 for "not yet known".
struct Usage {
  int input_tokens = 0;
  int completion_tokens = 0;
  int total_tokens = 0;
  std::optional<int> reasoning_tokens;
  std::optional<int> cached_tokens;

  bool operator==(const Usage&) const = default;
  [[nodiscard]] bool has_total() const { return total_tokens > 0 && input_tokens > 0; }
  /// The reasoning that these counts alone show to be beside the completion's.
  [[nodiscard]] int reasoning_beside() const;
  [[nodiscard]] int output_tokens() const { return completion_tokens + reasoning_beside(); }
};

/// The events of one answer that carried output.
struct Chunks {
  int reasoning = 0;
  int answer = 0;
  [[nodiscard]] int all() const { return reasoning + answer; }
};

/// How far a count is the server's own word.
enum class Certainty { stated, reasoning_by_chunks, unclear };

struct OutputCount {
  int tokens = 0;  ///< all that the server generated
  int hidden_tokens = 0;
  Certainty certainty = Certainty::stated;
};

/// An answer's last usage, read in the light of what was streamed and what was asked for.
OutputCount count_output(const Usage& usage, Chunks chunks, int asked_tokens);

/// Whether `tokens` are far more than `chunks` of the usual size can hold.
bool outnumber(int tokens, int chunks, double tokens_per_chunk);

}  // namespace tokwatt::load
