#pragma once

#include <vector>

#include "watch/totals.hpp"

namespace tokwatt::watch {

/// Each `count` neighbours as one. What is left over is dropped.
std::vector<Totals> merged_by(const std::vector<Totals>& blocks, std::size_t count);

/// The counted time in equal blocks. They grow longer as it goes on, so that their number stays bounded.
class Blocks {
 public:
  void add(const Totals& step);
  [[nodiscard]] const std::vector<Totals>& whole() const { return whole_; }

 private:
  std::vector<Totals> whole_;
  Totals open_;
  double block_s_ = 5;
};

}  // namespace tokwatt::watch
