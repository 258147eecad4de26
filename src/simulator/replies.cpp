#include "simulator/replies.hpp"

#include <openssl/evp.h>

#include <array>
#include <cmath>
#include <numeric>

#include "base/format.hpp"
#include "base/json.hpp"
#include "simulator/tokens.hpp"
#include "stats/random.hpp"

namespace tokwatt::simulator {
namespace {

using Vector = std::array<float, 8>;

std::string opening(const char* object) {
  return formatted(R"({{"id":"simulated","object":"{}","created":0,"model":"{}")", object, model_name);
}

std::string event_opening(bool chat) { return "data: " + opening(chat ? "chat.completion.chunk" : "text_completion"); }

std::string token_event(bool chat, std::string_view text, const char* finish_reason) {
  const std::string choice =
      chat ? formatted(R"("delta":{{"content":"{}"}})", text) : formatted(R"("text":"{}")", text);
  return formatted("{},\"choices\":[{{\"index\":0,{},\"finish_reason\":{}}}]}}\n\n", event_opening(chat), choice,
                   finish_reason);
}

std::string answer_text(const AnswerForm& form, int from, int to) {
  std::string text;
  for (int index = from; index < to; ++index) text.append(answer_word(form.seed, index).data(), sizeof(AnswerWord));
  return text;
}

std::string usage_of(const AnswerForm& form, const Job& job) {
  const std::string detail =
      form.with_cached_tokens ? formatted(R"(,"prompt_tokens_details":{{"cached_tokens":{}}})", job.cached_tokens) : "";
  return formatted(R"("usage":{{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{}{}}})", job.input_tokens,
                   job.output_tokens, job.input_tokens + job.output_tokens, detail);
}

Vector unit_vector(std::uint64_t seed) {
  stats::Random random(seed);
  Vector vector{};
  for (float& value : vector) value = static_cast<float>(random.normal());
  const float length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
  for (float& value : vector) value /= length;
  return vector;
}

std::string in_base64(const Vector& vector) {
  std::array<unsigned char, 2 * sizeof(Vector)> text{};
  const auto* bytes = reinterpret_cast<const unsigned char*>(vector.data());
  return {text.begin(), text.begin() + EVP_EncodeBlock(text.data(), bytes, sizeof(Vector))};
}

}  // namespace

TokenEvents::TokenEvents()
    : completion_(token_event(false, "word", "null")), chat_(token_event(true, "word", "null")) {}

const std::string& TokenEvents::of(const AnswerForm& form, int index) {
  static const std::size_t completion_word_at = token_event(false, "word", "null").rfind("word");
  static const std::size_t chat_word_at = token_event(true, "word", "null").rfind("word");
  std::string& event = form.chat ? chat_ : completion_;
  std::ranges::copy(answer_word(form.seed, index), &event[form.chat ? chat_word_at : completion_word_at]);
  return event;
}

std::string answer_ending(const AnswerForm& form, const Job& job) {
  const std::string usage = usage_of(form, job);
  const std::string text = answer_text(form, form.streamed ? job.output_tokens - 1 : 0, job.output_tokens);
  if (form.streamed) {
    std::string ending = token_event(form.chat, text, R"("length")");
    if (form.with_usage) ending += formatted("{},\"choices\":[],{}}}\n\n", event_opening(form.chat), usage);
    return ending + "data: [DONE]\n\n";
  }
  const std::string choice = form.chat ? formatted(R"("message":{{"role":"assistant","content":"{}"}})", text)
                                       : formatted(R"("text":"{}")", text);
  return formatted(R"({},"choices":[{{"index":0,{},"finish_reason":"length"}}],{}}})",
                   opening(form.chat ? "chat.completion" : "text_completion"), choice, usage);
}

std::string embeddings_body(const std::vector<std::uint64_t>& input_hashes, std::int64_t prompt_tokens, bool base64) {
  Json data = Json::array();
  for (const std::uint64_t hash : input_hashes) {
    const Vector vector = unit_vector(hash);
    const Json embedding = base64 ? Json(in_base64(vector)) : Json(vector);
    data.push_back({{"index", data.size()}, {"object", "embedding"}, {"embedding", embedding}});
  }
  return formatted(R"({0},"data":{1},"usage":{{"prompt_tokens":{2},"total_tokens":{2},"completion_tokens":0}}}})",
                   opening("list"), json_text(data, -1), prompt_tokens);
}

}  // namespace tokwatt::simulator
