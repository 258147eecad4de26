#include "load/prompts.hpp"

#include <algorithm>
#include <cmath>

#include "stats/random.hpp"

namespace tokwatt::load {
namespace {

// Each is one token to the usual tokenizers. They have one length, so they also count alike to a byte tokenizer.
constexpr std::string_view words =
    " able also area army away baby back ball band bank base bear beat best bill bird blue boat body book born both"
    " call came camp card care case cash cell city club cold come cook cool copy cost dark data date deal deep desk"
    " does done door down draw drop each east easy edge else even ever face fact fair fall farm fast fear feel feet"
    " file fill film find fine fire firm fish five flat flow food foot form four free from full fund game gave gift"
    " girl give goal gold gone good grow hair half hall hand hard have head hear heat held help here high hill hold"
    " home hope hour huge idea into iron item join jump just keep kept kind king knew know lack lady lake land last"
    " late lead left less life like line link list live long look lose loss lost love made mail main make many mark"
    " mass mean meet mind miss moon more most move much must name near need news next nice nine none note once only"
    " open over page paid pair park part pass past path pick plan play pool poor port post pull push race rain rate"
    " read real rest rich ride ring rise risk road rock role room rule safe said sale same save seat seem seen sell"
    " send ship shop show side sign site size skin slow snow soft some song soon sort star stay step stop such sure"
    " take talk team tell term test than that them then they this time tree";
constexpr std::size_t word_bytes = 5;
constexpr std::uint64_t word_count = words.size() / word_bytes;

enum PromptStream : std::uint64_t { request_stream, prefix_stream, block_stream };

/// A stretch of text. Those with the same key are the same, and those with neighbouring keys start differently.
using Key = std::uint64_t;

Key key_of(const Workload& workload, PromptStream stream, std::int64_t scope, std::int64_t number) {
  return stats::mix_seed(stats::mix_seed(workload.salt, stream), scope) + number;
}

std::string_view word(std::uint64_t number) { return words.substr(number % word_count * word_bytes, word_bytes); }

/// A word and six digits, which cost the same number of tokens whatever they are.
std::string tag(Key key) {
  return std::string(word(key).substr(1)) + std::to_string(100'000 + stats::mix_seed(key, 0) % 900'000);
}

constexpr std::size_t tag_bytes = word_bytes - 1 + 6;

std::size_t bytes_for(int tokens, const PromptScale& scale) {
  const double count = std::max(0.0, (tokens - scale.fixed_tokens) / scale.tokens_per_word);
  const bool splits_words = scale.tokens_per_word > 1.5;
  return tag_bytes + std::lround((splits_words ? count : std::round(count)) * word_bytes);
}

/// Adds words until the text has at least `bytes`.
void extend(std::string& text, Key key, std::size_t bytes) {
  if (text.size() >= bytes) return;
  text += text.empty() ? tag(key) : std::string(word(key));
  for (stats::Random random(key); text.size() < bytes;) text += word(random.bits());
}

/// It needs no tag, since all that comes before it is its conversation's own.
std::string later_turn_text(Key key, int tokens, const PromptScale& scale) {
  const std::size_t bytes = bytes_for(tokens, {scale.turn_tokens, scale.tokens_per_word}) - tag_bytes;
  std::string text(word(key));
  for (stats::Random random(key); text.size() < bytes;) text += word(random.bits());
  text.resize(std::max(bytes, word_bytes));
  return text;
}

}  // namespace

std::string prompt_text(const Workload& workload, const workload::PlannedRequest& request) {
  const Key own = key_of(workload, request_stream, request.level, request.id);
  if (request.turn > 0) return later_turn_text(own, request.new_tokens, workload.scale);
  const int prefix_tokens = workload.spec.tokens_of_prefix(request.prefix);
  const std::size_t bytes = bytes_for(prefix_tokens + request.new_tokens, workload.scale);
  std::string text;
  text.reserve(bytes + word_bytes);
  if (prefix_tokens > 0)
    extend(text, key_of(workload, prefix_stream, 0, request.prefix), bytes_for(prefix_tokens, workload.scale));
  if (request.prompt != nullptr) {
    if (request.new_tokens > 0) extend(text, own, bytes);
    if (!text.empty()) text += ' ';
    if (!workload.spec.verbatim) text += tag(own) + ' ';
    return text + request.prompt->text;
  }
  if (request.entry != nullptr) {
    // A trace that is gone through again must not find its blocks cached.
    const std::int64_t pass = request.id / static_cast<std::int64_t>(workload.spec.trace.size());
    const auto scope = static_cast<std::int64_t>(stats::mix_seed(request.level, pass));
    int tokens = prefix_tokens;
    for (const std::int64_t block : request.entry->blocks) {
      tokens = std::min(tokens + workload.spec.block_tokens, *request.input_tokens);
      extend(text, key_of(workload, block_stream, scope, block), bytes_for(tokens, workload.scale));
    }
  }
  extend(text, own, bytes);
  text.resize(bytes);
  return text;
}

std::string trial_text(const Workload& workload, int trial, int tokens) {
  constexpr int before_any_level = -1;
  std::string text;
  const std::size_t bytes = bytes_for(tokens, workload.scale);
  extend(text, key_of(workload, request_stream, before_any_level, trial), bytes);
  text.resize(bytes);
  return text;
}

double words_in(std::string_view made_up_text) {
  return static_cast<double>(made_up_text.size() - tag_bytes) / word_bytes;
}

}  // namespace tokwatt::load
