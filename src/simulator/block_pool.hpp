#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

namespace tokwatt::simulator {

inline constexpr int block_tokens = 16;

/// Stands for a block's tokens and for all the tokens before them.
using BlockHash = std::uint64_t;

constexpr int blocks_for(int tokens) { return (tokens + block_tokens - 1) / block_tokens; }

/// One request's place in the pool.
struct Lease {
  std::vector<BlockHash> hashes;  ///< of its whole blocks, prompt and answer; none keeps it out of the cache
  int held = 0;                   ///< blocks
  int shared = 0;                 ///< how many of them, from the first on, other requests can find
};

/// The KV cache, by vLLM's rules. A block that no request holds stays findable until its room is needed.
class BlockPool {
 public:
  explicit BlockPool(int blocks) : capacity_(blocks) {}

  /// Takes the blocks for a prompt and returns how many of its tokens were cached, or nothing if there is no room.
  std::optional<int> admit(Lease& lease, int prompt_tokens);
  /// Takes one more block, if there is room.
  bool grow(Lease& lease);
  /// Lets other requests find the whole blocks among its first `computed_tokens`.
  void share(Lease& lease, int computed_tokens);
  /// Frees its blocks, so that its last is evicted first.
  void release(Lease& lease, int computed_tokens);

  /// The share that requests hold. Blocks that are only cached count as free, as in vLLM's metric.
  [[nodiscard]] double usage() const { return static_cast<double>(held_) / capacity_; }

 private:
  struct Block {
    int holders = 0;
    std::list<BlockHash>::iterator in_queue;  ///< while it has no holder
  };

  void hold(Block& block);
  void take(int blocks);

  int capacity_;
  int held_ = 0;
  std::unordered_map<BlockHash, Block> cached_;
  std::list<BlockHash> eviction_queue_;
};

}  // namespace tokwatt::simulator
