#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "recording/types.hpp"

namespace tokwatt::load {

/// Output tokens by the moment that they came, not yet collected.
class TokenLedger {
 public:
  static std::int64_t bin_of(double time_s) { return static_cast<std::int64_t>(std::floor(time_s / token_bin_s)); }

  void add(int level, std::int64_t bin, double tokens) {
    if (rows_.empty() || rows_.back().bin != bin || rows_.back().level != level) rows_.push_back({level, bin, 0});
    rows_.back().tokens += tokens;
  }

  void add_evenly(int level, Span span, double tokens);

  /// What a chunk counts for until its request's usage comes.
  [[nodiscard]] double tokens_per_chunk() const { return tokens_per_chunk_; }
  void learn(int tokens, int chunks);

  /// Appends one row for each bin that changed.
  void move_into(std::vector<TokenBin>& rows);

 private:
  std::vector<TokenBin> rows_;
  double tokens_seen_ = 0;
  double chunks_seen_ = 0;
  double tokens_per_chunk_ = 1;
};

}  // namespace tokwatt::load
