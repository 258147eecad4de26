#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "simulator/engine.hpp"

// The bodies and events of answers, in vLLM's forms.
namespace tokwatt::simulator {

/// The name by which any client can tell that its figures are simulated.
inline constexpr const char* model_name = "tokwatt-simulated";

struct AnswerForm {
  std::uint64_t seed = 0;  ///< decides its words
  bool chat = false;
  bool streamed = false;
  bool with_usage = false;
  bool with_cached_tokens = false;
};

/// Writes the event of every token but the last, without allocating.
class TokenEvents {
 public:
  TokenEvents();
  /// The result holds until the next call.
  const std::string& of(const AnswerForm& form, int index);

 private:
  std::string completion_;
  std::string chat_;
};

/// A stream's last token and its closing events, or the whole of an answer that is not streamed.
std::string answer_ending(const AnswerForm& form, const Job& job);

/// One short unit vector for each hash.
std::string embeddings_body(const std::vector<std::uint64_t>& input_hashes, std::int64_t prompt_tokens, bool base64);

}  // namespace tokwatt::simulator
