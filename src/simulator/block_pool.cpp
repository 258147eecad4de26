#include "simulator/block_pool.hpp"

#include <algorithm>

namespace tokwatt::simulator {

std::optional<int> BlockPool::admit(Lease& lease, int prompt_tokens) {
  // The last token is always computed, as the next one is drawn from its logits.
  const std::size_t most_hits = std::min<std::size_t>(lease.hashes.size(), (prompt_tokens - 1) / block_tokens);
  std::vector<Block*> hits;
  int needed = blocks_for(prompt_tokens);
  while (hits.size() < most_hits) {
    const auto found = cached_.find(lease.hashes[hits.size()]);
    if (found == cached_.end()) break;
    hits.push_back(&found->second);
    if (found->second.holders > 0) --needed;
  }
  if (needed > capacity_ - held_) return std::nullopt;
  for (Block* block : hits) hold(*block);
  lease.shared = static_cast<int>(hits.size());
  lease.held = blocks_for(prompt_tokens);
  take(lease.held - lease.shared);
  return lease.shared * block_tokens;
}

bool BlockPool::grow(Lease& lease) {
  if (held_ == capacity_) return false;
  take(1);
  ++lease.held;
  return true;
}

void BlockPool::share(Lease& lease, int computed_tokens) {
  const int whole = std::min(computed_tokens / block_tokens, static_cast<int>(lease.hashes.size()));
  for (; lease.shared < whole; ++lease.shared) {
    const auto [entry, is_new] = cached_.try_emplace(lease.hashes[lease.shared], Block{.holders = 1});
    if (is_new) continue;
    // It computed a block that is there already, and gives up its own copy.
    --held_;
    hold(entry->second);
  }
}

void BlockPool::release(Lease& lease, int computed_tokens) {
  share(lease, computed_tokens);
  held_ -= lease.held - lease.shared;
  lease.held = 0;
  for (; lease.shared > 0; --lease.shared) {
    const BlockHash hash = lease.hashes[lease.shared - 1];
    Block& block = cached_.at(hash);
    if (--block.holders > 0) continue;
    --held_;
    block.in_queue = eviction_queue_.insert(eviction_queue_.end(), hash);
  }
}

void BlockPool::hold(Block& block) {
  if (block.holders++ > 0) return;
  eviction_queue_.erase(block.in_queue);
  ++held_;
}

void BlockPool::take(int blocks) {
  held_ += blocks;
  while (held_ + std::ssize(eviction_queue_) > capacity_) {
    cached_.erase(eviction_queue_.front());
    eviction_queue_.pop_front();
  }
}

}  // namespace tokwatt::simulator
