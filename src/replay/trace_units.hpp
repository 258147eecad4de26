#pragma once

#include <span>
#include <string>

#include "replay/reading.hpp"

// What a trace's numbers mean, where neither a flag nor the file says.
namespace tokwatt::replay {

/// The seconds in one unit of these times, if their size shows that they count from 1970.
std::optional<double> unit_since_1970_s(double time);

/// The seconds in one unit of a Mooncake trace's times, which the entries still hold as they were written: those of a
/// millisecond, with a warning if they look like seconds. Throws InputError if they look much more like seconds.
double mooncake_unit_s(std::span<const workload::TraceEntry> entries, const std::string& origin, Reading& reading);

/// The tokens in a block: `usual`, unless the counts of ids show another. Throws InputError if they leave it open.
int block_tokens_of(std::span<const workload::TraceEntry> entries, int usual, const std::string& origin,
                    Reading& reading);

}  // namespace tokwatt::replay
