#pragma once

#include <array>
#include <string_view>

#include "recording/types.hpp"
#include "stats/random.hpp"

namespace tokwatt::faults {

enum class Kind {
  none,
  sensor_frozen,
  power_frozen,
  counter_frozen,
  sensor_zero,
  sensor_spike,
  sensor_gap,
  sensor_gain,
  counter_gain,
  counter_leap,
  counter_reset,
  server_hang,
  server_spin,
  server_slow,
  server_errors,
  usage_low,
  usage_high,
  client_frozen,
  requests_lost,
  tokens_lost,
  other_answers,
  other_prompts,
  other_with_reset,
  other_unmetered,
  co_tenant,
  co_tenant_unlisted,
};

struct KindInfo {
  Kind kind;
  std::string_view group;
  std::string_view name;
  double least_size;  ///< what a size means is said where the fault is made
  double most_size;
  bool only_by_change = false;  ///< nothing shows it but the difference from the time without it
};

inline constexpr std::array<KindInfo, 25> kinds{{
    {Kind::sensor_frozen, "sensor", "power and counter frozen", 1, 1},
    {Kind::power_frozen, "sensor", "power frozen", 1, 1},
    {Kind::counter_frozen, "sensor", "counter frozen", 1, 1},
    {Kind::sensor_zero, "sensor", "readings near zero", 0.001, 0.2},
    {Kind::sensor_spike, "sensor", "readings past the limit", 800, 10'000},
    {Kind::sensor_gap, "sensor", "readings missing", 1, 1},
    {Kind::sensor_gain, "sensor", "all readings scaled", 0.01, 0.5, true},
    {Kind::counter_gain, "sensor", "counter scaled", 0.01, 0.5},
    {Kind::counter_leap, "sensor", "counter leaps", 100, 1e7},
    {Kind::counter_reset, "sensor", "counter reset", 1, 1},
    {Kind::server_hang, "server", "hang at idle power", 1, 1},
    {Kind::server_spin, "server", "hang at full power", 1, 1},
    {Kind::server_slow, "server", "slowdown", 0.01, 1, true},
    {Kind::server_errors, "server", "requests refused", 0.003, 0.5},
    {Kind::usage_low, "server", "usage too low", 0.01, 1},
    {Kind::usage_high, "server", "usage too high", 0.01, 3},
    {Kind::client_frozen, "client", "process stopped", 1, 1},
    {Kind::requests_lost, "client", "rows of requests lost", 0.02, 1},
    {Kind::tokens_lost, "client", "rows of tokens lost", 0.02, 1},
    {Kind::other_answers, "neighbour", "another client", 0.01, 1},
    {Kind::other_prompts, "neighbour", "another client's long prompts", 0.01, 1},
    {Kind::other_with_reset, "neighbour", "another client, and /metrics reset", 0.01, 1},
    {Kind::other_unmetered, "neighbour", "another client, and no /metrics", 0.01, 1, true},
    {Kind::co_tenant, "neighbour", "another process", 2, 200},
    {Kind::co_tenant_unlisted, "neighbour", "another process, not listed", 2, 200, true},
}};

struct Fault {
  Kind kind = Kind::none;
  Span span;
  double size = 0;
  double sign = 1;  ///< for a fault that can go either way

  [[nodiscard]] bool is(Kind other, double time_s) const { return kind == other && span.holds(time_s); }
};

/// A fault that starts anywhere in the ramp or the windows, and lasts from 0.3 s to past their end.
/// Lengths and sizes are drawn evenly in their logarithms, so small faults are as common as large ones.
Fault draw_fault(const KindInfo& info, Span ramp_and_windows, stats::Random& random);

}  // namespace tokwatt::faults
