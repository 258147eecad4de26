#pragma once

#include <optional>
#include <string>

#include "recording/types.hpp"

// The server's own counters of tokens, set against this run's requests.
namespace tokwatt::analysis {

struct CounterCheck {
  double counted = 0;    ///< by the server, during the span
  double own = 0;        ///< of this run, meanwhile
  double surplus = 0;    ///< counted during the span, and at no moment explained by this run's requests
  double shortfall = 0;  ///< of this run, and never counted
  double covered_s = 0;  ///< how much of the span the readings reach
  int falls = 0;         ///< how often the counter went back
};

// Each is unknown if the span has no two readings to compare.
std::optional<CounterCheck> check_generated_tokens(const LevelData& data, Span span);
/// Also unknown if the lengths of the prompts are.
std::optional<CounterCheck> check_prompt_tokens(const LevelData& data, Span span);

}  // namespace tokwatt::analysis
