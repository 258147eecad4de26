#include "load/usage_series.hpp"

namespace tokwatt::load {

void UsageSeries::add(int tokens) {
  if (counts_++ == 0) first_ = last_ = tokens;
  rises_ += tokens > last_ ? 1 : 0;
  falls_ += tokens < last_ ? 1 : 0;
  last_ = tokens;
  sum_ += tokens;
}

UsageSeries::Meaning UsageSeries::meaning(int chunks, int closing_tokens, int asked_tokens) const {
  if (counts_ == 0 || counts_ + 1 < chunks) return Meaning::total;
  if (3 * rises_ > 2 * (counts_ - 1) || counts_ == 1) return Meaning::running;
  if (counts_ > 3 && last_ >= sum_ - last_) return Meaning::total;
  if (falls_ > 0) return Meaning::per_chunk;
  // A running count stands still where a token comes in pieces. The chunks' own counts rise once at most, after a first
  // token that was sent alone.
  if (rises_ > 1) return Meaning::running;
  if (last_ < counts_ || sum_ == asked_tokens || sum_ == closing_tokens) return Meaning::per_chunk;
  if (rises_ > 0) return Meaning::running;
  return sum_ < asked_tokens && closing_tokens == last_ ? Meaning::unclear : Meaning::total;
}

}  // namespace tokwatt::load
