#include "simulator/tokens.hpp"

#include <bit>
#include <functional>

#include "base/error.hpp"
#include "base/json.hpp"
#include "simulator/image.hpp"
#include "stats/random.hpp"

namespace tokwatt::simulator {
namespace {

constexpr std::uint64_t odd_multiplier = 0x9E3779B97F4A7C15;

bool is_gap(char letter) { return letter == ' ' || letter == '\n'; }

bool is_answer_word(std::string_view word) { return word.size() == 3 && word[1] >= '0' && word[1] <= '9'; }

}  // namespace

AnswerWord answer_word(std::uint64_t answer_seed, int index) {
  const std::uint64_t bits = stats::mix_seed(answer_seed, index);
  return {' ', static_cast<char>('a' + bits % 26), static_cast<char>('0' + bits / 26 % 10),
          static_cast<char>('a' + bits / 260 % 26)};
}

void Tokens::add(const Json& prompt) {
  if (prompt.is_number()) {
    add_token(std::hash<double>()(prompt.get<double>()), tokens_per_word_);
  } else if (prompt.is_string()) {
    add_text(prompt.get_ref<const std::string&>());
  } else if (prompt.is_array()) {
    for (const Json& part : prompt) add(part);
  } else if (prompt.is_object()) {
    for (const auto& [key, value] : prompt.items()) {
      if (key == "content" || key == "text") add(value);
      if (key == "image_url") add_image(value.is_object() ? value.value("url", Json()) : value);
      if (key == "tool_calls") add_as_json(value);
    }
  }
}

void Tokens::add_as_json(const Json& value) {
  if (!value.empty()) add_text(json_text(value, 0));
}

void Tokens::add_answer(std::uint64_t answer_seed, int tokens) {
  for (int index = 0; index < tokens; ++index) {
    const AnswerWord word = answer_word(answer_seed, index);
    add_text({word.data(), word.size()});
  }
}

void Tokens::add_text(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t from = at;
    std::uint64_t token = 0;
    for (; at < text.size() && !is_gap(text[at]); ++at) token = token * 257 + static_cast<unsigned char>(text[at]);
    if (at > from) add_token(token, is_answer_word(text.substr(from, at - from)) ? 1 : tokens_per_word_);
  }
}

void Tokens::add_image(const Json& image) {
  if (!image.is_string()) throw InputError("an image_url part has no url.");
  const auto& url = image.get_ref<const std::string&>();
  const int tokens = image_tokens(image_size(url));
  add_text("<|vision_start|>");
  add_token(std::hash<std::string>()(url), tokens);
  content_.images.push_back({.tokens = tokens, .end_token = count_});
  add_text("<|vision_end|>");
}

void Tokens::add_token(std::uint64_t token, int times) {
  for (; times > 0; --times) {
    hash_ = std::rotl((hash_ ^ token) * odd_multiplier, 29) + 1;
    if (++count_ % block_tokens == 0) content_.hashes.push_back(hash_);
  }
}

}  // namespace tokwatt::simulator
