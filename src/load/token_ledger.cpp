#include "load/token_ledger.hpp"

#include <algorithm>
#include <tuple>

namespace tokwatt::load {

void TokenLedger::add_evenly(int level, Span span, double tokens) {
  const std::int64_t last = bin_of(span.to_s);
  const std::int64_t first = std::min(bin_of(span.from_s), last);
  for (std::int64_t bin = first; bin <= last; ++bin) add(level, bin, tokens / static_cast<double>(last - first + 1));
}

void TokenLedger::learn(int tokens, int chunks) {
  // The ratio changes with the load on a server that batches its output, so older requests count for less.
  constexpr double kept = 0.99;
  tokens_seen_ = kept * tokens_seen_ + tokens;
  chunks_seen_ = kept * chunks_seen_ + chunks;
  tokens_per_chunk_ = tokens_seen_ / chunks_seen_;
}

void TokenLedger::move_into(std::vector<TokenBin>& rows) {
  const auto place = [](const TokenBin& row) { return std::tie(row.level, row.bin); };
  std::sort(rows_.begin(), rows_.end(), [&](const TokenBin& a, const TokenBin& b) { return place(a) < place(b); });
  const std::size_t first = rows.size();
  for (const TokenBin& row : rows_) {
    if (rows.size() > first && place(rows.back()) == place(row)) {
      rows.back().tokens += row.tokens;
    } else {
      rows.push_back(row);
    }
  }
  rows_.clear();
}

}  // namespace tokwatt::load
