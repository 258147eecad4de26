#include "load/prompts.hpp"

#include <algorithm>
#include <cmath>

#include "load/images.hpp"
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

enum PromptStream : std::uint64_t { request_stream, prefix_stream, block_stream, image_stream };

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
  const workload::DatasetPrompt* prompt = request.prompt;
  const std::string_view own_words = prompt != nullptr && prompt->json.empty() ? prompt->text : std::string_view();
  if (request.turn > 0 && !request.holds_history())
    return prompt != nullptr ? std::string(own_words) : later_turn_text(own, request.new_tokens, workload.scale);

  const Key conversation = key_of(workload, request_stream, request.level, request.conversation);
  // A trace that is gone through again must not find its blocks cached.
  const auto pass = static_cast<std::int64_t>(stats::mix_seed(request.level, request.pass));
  const int prefix_tokens = workload.spec.tokens_of_prefix(request.prefix);
  const int all_tokens = prefix_tokens + (prompt != nullptr ? request.context_tokens : request.new_tokens);
  const std::size_t bytes = bytes_for(all_tokens, workload.scale);
  std::string text;
  text.reserve(bytes + word_bytes);
  if (prefix_tokens > 0)
    extend(text, key_of(workload, prefix_stream, 0, request.prefix), bytes_for(prefix_tokens, workload.scale));
  if (prompt != nullptr) {
    if (request.context_tokens > 0) extend(text, conversation, bytes);
    if (!text.empty()) text += ' ';
    // The requests of a trace have one tag, so that they share what they shared when it was recorded.
    const Key tagged = request.entry != nullptr ? key_of(workload, block_stream, pass, 0) : conversation;
    if (!workload.spec.verbatim) text += tag(tagged) + ' ';
    return text.append(own_words);
  }
  const bool has_blocks = request.entry != nullptr && !request.entry->blocks.empty();
  if (has_blocks) {
    int tokens = prefix_tokens;
    for (const std::int64_t block : request.entry->blocks) {
      tokens = std::min(tokens + request.entry->block_tokens, all_tokens);
      extend(text, key_of(workload, block_stream, pass, block), bytes_for(tokens, workload.scale));
    }
  }
  // Where no ids say otherwise, a conversation's whole prompts begin alike.
  extend(text, has_blocks ? own : conversation, bytes);
  text.resize(bytes);
  return text;
}

TurnContent content_of(const Workload& workload, const workload::PlannedRequest& request) {
  return {prompt_text(workload, request), request.prompt, image_urls(workload, request.level, request.id),
          request.holds_history()};
}

std::vector<std::string> image_urls(const Workload& workload, int level, std::int64_t id) {
  const auto [count, width, height] = workload.images;
  std::vector<std::string> urls;
  for (int image = 0; image < count; ++image) {
    const Key key = stats::mix_seed(key_of(workload, image_stream, level, id), image);
    urls.push_back(data_url("image/png", made_up_png(width, height, key)));
  }
  return urls;
}

std::string trial_text(const Workload& workload, int trial, int tokens) {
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
