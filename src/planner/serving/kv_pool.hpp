#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "planner/serving/script.hpp"

namespace tokwatt::planner {

inline constexpr int block_tokens = 16;

/// What a request takes of the pool: so much for each token, and so much for its windows and recurrent state.
struct Footprint {
  Footprint(const Deployment& deployment, const MemoryMap& memory);

  /// Of a request that will grow to `tokens`.
  [[nodiscard]] double fixed_bytes(double tokens) const;
  [[nodiscard]] double bytes(double tokens) const { return fixed_bytes(tokens) + token_bytes * tokens; }

  double pool_bytes;
  double token_bytes;
  double state_bytes;
  double window_token_bytes;
  double most_fixed_bytes;
};

/// A replica's KV memory, with vLLM's prefix cache. What a request lets go of stays until its room is needed: the
/// least recently used goes first, and from its end. A prompt is some shared texts and then its conversation's own.
class KvPool {
 public:
  KvPool(const Footprint& footprint, int shared_texts, bool caching);

  /// Takes room for a prompt of `tokens`, and returns how many of them were cached. Nothing if there is no room
  /// for them and `reserved_tokens` more, unless `regardless`.
  std::optional<int> take(int conversation, std::span<const SharedText> texts, int tokens, int final_tokens,
                          bool regardless, double reserved_tokens = 0);
  /// How many more tokens the running requests may add between them.
  [[nodiscard]] double room_tokens() const;
  void grow(double tokens);
  /// The request held `held_tokens`, of which `computed_tokens` are worth keeping.
  void release(int conversation, std::span<const SharedText> texts, double held_tokens, int computed_tokens);
  /// Nobody will ask for the conversation's text again, though the cache cannot know that.
  void forget(int conversation);

 private:
  struct Text {
    double tokens = 0;  ///< that are in memory, from its start
    double fixed_bytes = 0;
    int users = 0;
    int place = -1;  ///< in idle_, if it is there
  };

  struct Idle {
    int text;  ///< -1 once forgotten
    double bytes;
  };

  Text& own_text(int conversation);
  void revive(Text& text);
  void retire(int text, double bytes);
  void evict();

  Footprint footprint_;
  int shared_texts_;
  bool caching_;
  std::vector<Text> texts_;  ///< the shared ones, then one for each conversation
  std::vector<Idle> idle_;   ///< oldest first
  std::size_t oldest_ = 0;
  double held_bytes_ = 0;
  double idle_bytes_ = 0;
};

}  // namespace tokwatt::planner
