#pragma once

#include <optional>

#include "analysis/result.hpp"

namespace tokwatt::analysis {

// One request's latencies, from when it was due. The time per output token needs two tokens.
std::optional<double> ttft_ms(const Request& request);
std::optional<double> tpot_ms(const Request& request);
std::optional<double> e2e_ms(const Request& request);

/// Over the successes that were due in the span.
Latencies latencies(const LevelData& data, Span span);

/// The same for TTFT alone, of the requests that are chosen.
std::optional<Latency> ttft_among(const LevelData& data, Span span, bool (*is_chosen)(const Request&));

/// Whether the request succeeded within every target. Equality passes.
bool meets(const Request& request, const Targets& targets);

}  // namespace tokwatt::analysis
