#pragma once

#include <vector>

#include "analysis/result.hpp"
#include "stats/curve.hpp"

namespace tokwatt::analysis {

/// Counts, throughput, latency and goodput over the span.
ServingFigures summarise_service(const LevelData& data, const stats::Curve& tokens, Span span, const Targets& targets);

/// Unknown without targets or without requests.
std::optional<Goodput> goodput(const LevelData& data, Span span, const Targets& targets);

/// The server's own metrics over the span. A name that ends in _total is a counter.
std::vector<ServerMetricResult> summarise_server_metrics(const LevelData& data, Span span);

}  // namespace tokwatt::analysis
