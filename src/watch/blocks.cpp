#include "watch/blocks.hpp"

#include <utility>

namespace tokwatt::watch {

std::vector<Totals> merged_by(const std::vector<Totals>& blocks, std::size_t count) {
  std::vector<Totals> merged(blocks.size() / count);
  for (std::size_t at = 0; at < merged.size() * count; ++at) merged[at / count].add(blocks[at]);
  return merged;
}

void Blocks::add(const Totals& step) {
  constexpr std::size_t most_blocks = 4096;
  open_.add(step);
  if (open_.seconds < block_s_ - 1e-6) return;
  whole_.push_back(std::exchange(open_, {}));
  if (whole_.size() < most_blocks) return;
  whole_ = merged_by(whole_, 2);
  block_s_ = whole_.back().seconds;
}

}  // namespace tokwatt::watch
