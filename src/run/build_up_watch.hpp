#pragma once

#include <optional>

#include "recording/types.hpp"

namespace tokwatt::run {

/// Follows how long a level's turns take, which with their thinking says how long its conversations take to build up.
class BuildUpWatch {
 public:
  /// For each request that has ended.
  void take(const Request& request);

  /// When there will be conversations of every age, at the pace so far. Unknown until a turn has ended.
  [[nodiscard]] std::optional<double> expected_s(const Level& level) const;
  /// When that would be at the pace of the first turn, which met no queue.
  [[nodiscard]] double unhindered_s(const Level& level) const;
  /// In an open loop, turns that wait ever longer push the end away faster than time passes.
  [[nodiscard]] bool hopeless(const Level& level) const;

 private:
  double ended_ = 0;
  double latencies_s_ = 0;
  double waits_s_ = 0;  ///< for a first token
  std::optional<Span> first_;
};

}  // namespace tokwatt::run
