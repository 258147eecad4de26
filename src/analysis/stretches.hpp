#pragma once

#include <vector>

#include "recording/types.hpp"

// Sets of stretches of time.
namespace tokwatt::analysis {

/// It is empty, with a length of 0 or less, if the two do not meet.
Span part_within(Span part, Span whole);

/// In order, and joined where they touch.
std::vector<Span> merged(std::vector<Span> spans);

/// Where stretches overlap, each counts.
double seconds_within(const std::vector<Span>& stretches, Span span);

/// When at least one request was due and had not ended.
std::vector<Span> open_stretches(const LevelData& data);

}  // namespace tokwatt::analysis
