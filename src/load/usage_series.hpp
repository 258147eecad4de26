#pragma once

#include <cstdint>

namespace tokwatt::load {

/// The counts that came beside one answer's chunks. Only the whole series shows what each of them meant.
class UsageSeries {
 public:
  enum class Meaning {
    running,    ///< the tokens so far
    per_chunk,  ///< the tokens of that chunk
    total,      ///< the whole answer's, where there is any count
    unclear,    ///< one number throughout, which would do for either of the last two
  };

  void add(int tokens);
  /// A count beside no text, and no higher than the last: a special token, if counts are per chunk.
  void add_silent(int tokens) { silent_sum_ += tokens; }
  /// `closing_tokens` is the last count of the stream, on a chunk or after them.
  [[nodiscard]] Meaning meaning(int chunks, int closing_tokens, int asked_tokens) const;
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] std::int64_t sum() const { return sum_; }
  [[nodiscard]] std::int64_t silent_sum() const { return silent_sum_; }

 private:
  int counts_ = 0;
  int rises_ = 0;
  int falls_ = 0;
  int first_ = 0;
  int last_ = 0;
  std::int64_t sum_ = 0;
  std::int64_t silent_sum_ = 0;
};

}  // namespace tokwatt::load
