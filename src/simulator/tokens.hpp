#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/json_fwd.hpp"
#include "simulator/engine.hpp"

namespace tokwatt::simulator {

/// One token of an answer: a space, a letter, a digit and a letter.
using AnswerWord = std::array<char, 4>;

AnswerWord answer_word(std::uint64_t answer_seed, int index);

/// A request's tokens, kept only as their count and the hashes of their blocks. A token is a word and the chat template
/// adds none, so an answer that is sent back, as a message or inside a prompt, has the tokens that were generated.
class Tokens {
 public:
  explicit Tokens(int tokens_per_word) : tokens_per_word_(tokens_per_word) {}

  /// A text, a list of token ids, or a list of messages and their parts. Throws InputError for a bad image.
  void add(const Json& prompt);
  /// Tools, or calls of them: each word of their JSON is a token.
  void add_as_json(const Json& value);
  void add_answer(std::uint64_t answer_seed, int tokens);

  [[nodiscard]] int count() const { return count_; }
  /// Of all the tokens so far.
  [[nodiscard]] std::uint64_t hash() const { return hash_; }
  [[nodiscard]] const Content& content() const { return content_; }

 private:
  void add_text(std::string_view text);
  void add_image(const Json& image);
  void add_token(std::uint64_t token, int times);

  int tokens_per_word_;
  int count_ = 0;
  std::uint64_t hash_ = 0;
  Content content_;
};

}  // namespace tokwatt::simulator
