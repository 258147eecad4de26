#include "planner/serving/kv_pool.hpp"

#include <algorithm>
#include <limits>

namespace tokwatt::planner {
namespace {

int in_whole_blocks(double tokens) { return static_cast<int>(tokens) / block_tokens * block_tokens; }

int tokens_of(std::span<const SharedText> texts) {
  int tokens = 0;
  for (const SharedText& text : texts) tokens += text.tokens;
  return tokens;
}

}  // namespace

Footprint::Footprint(const Deployment& deployment, const MemoryMap& memory) : pool_bytes(memory.pool_bytes) {
  constexpr double past_every_window = 1 << 24;
  constexpr double within_every_window = block_tokens;
  const double far_bytes = cache_bytes(deployment, past_every_window);
  token_bytes = (cache_bytes(deployment, 2 * past_every_window) - far_bytes) / past_every_window;
  most_fixed_bytes = std::max(far_bytes - token_bytes * past_every_window, 0.0);
  state_bytes = cache_bytes(deployment, 0);
  window_token_bytes =
      std::max((cache_bytes(deployment, within_every_window) - state_bytes) / within_every_window - token_bytes, 0.0);
}

double Footprint::fixed_bytes(double tokens) const {
  // A request's last block is half empty on average.
  return std::min(state_bytes + window_token_bytes * tokens, most_fixed_bytes) + token_bytes * block_tokens / 2;
}

KvPool::KvPool(const Footprint& footprint, int shared_texts, bool caching)
    : footprint_(footprint), shared_texts_(caching ? shared_texts : 0), caching_(caching), texts_(shared_texts_) {}

KvPool::Text& KvPool::own_text(int conversation) {
  const auto place = static_cast<std::size_t>(shared_texts_) + conversation;
  if (place >= texts_.size()) texts_.resize(place + 1);
  return texts_[place];
}

std::optional<int> KvPool::take(int conversation, std::span<const SharedText> texts, int tokens, int final_tokens,
                                bool regardless, double reserved_tokens) {
  if (!caching_) texts = {};
  Text& own = own_text(conversation);
  double unheld_tokens = tokens;
  for (const SharedText& shared : texts) unheld_tokens -= texts_[shared.id].users > 0 ? shared.tokens : 0;
  const double fixed_bytes = footprint_.fixed_bytes(final_tokens);
  const double bytes = fixed_bytes + footprint_.token_bytes * unheld_tokens;
  if (!regardless && held_bytes_ + bytes + footprint_.token_bytes * reserved_tokens > footprint_.pool_bytes)
    return std::nullopt;

  double cached = 0;
  bool unbroken = true;
  for (const SharedText& shared : texts) {
    Text& text = texts_[shared.id];
    if (unbroken) cached += std::min<double>(text.tokens, shared.tokens);
    unbroken = unbroken && text.tokens >= shared.tokens;
    revive(text);
    // Prompts are read in turn, so this one's texts are there before any later one needs them.
    text.tokens = shared.tokens;
    ++text.users;
  }
  if (unbroken) cached += own.tokens;
  revive(own);
  own.fixed_bytes = fixed_bytes;
  held_bytes_ += bytes;
  evict();
  // The last token is always computed, since its logits are not kept.
  return in_whole_blocks(std::min<double>(cached, tokens - 1));
}

double KvPool::room_tokens() const {
  if (footprint_.token_bytes <= 0) return std::numeric_limits<double>::infinity();
  return (footprint_.pool_bytes - held_bytes_) / footprint_.token_bytes;
}

void KvPool::grow(double tokens) {
  held_bytes_ += tokens * footprint_.token_bytes;
  evict();
}

void KvPool::release(int conversation, std::span<const SharedText> texts, double held_tokens, int computed_tokens) {
  if (!caching_) texts = {};
  Text& own = own_text(conversation);
  const int shared_tokens = tokens_of(texts);
  held_bytes_ -= own.fixed_bytes + footprint_.token_bytes * (held_tokens - shared_tokens);
  if (!caching_) return;
  own.tokens = std::max(computed_tokens - shared_tokens, 0);
  // The block that is not full cannot be found again, and is the first to be reused.
  retire(shared_texts_ + conversation, own.fixed_bytes + footprint_.token_bytes * (own.tokens - block_tokens));
  for (auto shared = texts.rbegin(); shared != texts.rend(); ++shared) {
    if (--texts_[shared->id].users > 0) continue;
    held_bytes_ -= footprint_.token_bytes * shared->tokens;
    retire(shared->id, footprint_.token_bytes * shared->tokens);
  }
}

void KvPool::forget(int conversation) {
  Text& own = own_text(conversation);
  if (own.place >= 0) idle_[own.place].text = -1;
  own = {};
}

void KvPool::revive(Text& text) {
  if (text.place < 0) return;
  idle_bytes_ -= idle_[text.place].bytes;
  idle_[text.place] = {-1, 0};
  text.place = -1;
}

void KvPool::retire(int text, double bytes) {
  texts_[text].place = static_cast<int>(idle_.size());
  idle_.push_back({text, std::max(bytes, 0.0)});
  idle_bytes_ += idle_.back().bytes;
}

void KvPool::evict() {
  // Windows and recurrent state lie at a text's end, and without them the rest is of no use.
  const bool all_or_nothing = footprint_.most_fixed_bytes > footprint_.token_bytes;
  double excess = held_bytes_ + idle_bytes_ - footprint_.pool_bytes;
  while (excess > 0 && oldest_ < idle_.size()) {
    Idle& oldest = idle_[oldest_];
    const double bytes = std::min(oldest.bytes, excess);
    excess -= bytes;
    idle_bytes_ -= bytes;
    oldest.bytes -= bytes;
    const bool gone = oldest.bytes <= 0;
    if (gone) ++oldest_;
    if (oldest.text < 0) continue;
    Text& text = texts_[oldest.text];
    text.tokens = gone || all_or_nothing ? 0 : std::min(text.tokens, oldest.bytes / footprint_.token_bytes);
    if (gone) text.place = -1;
  }
}

}  // namespace tokwatt::planner
