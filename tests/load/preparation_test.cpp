#include <gtest/gtest.h>

#include "load/handshake.hpp"
#include "load/scripted_transport.hpp"

namespace tokwatt::load {
namespace {

using Tokenizer = std::function<int(const std::string&)>;

int by_words(const std::string& prompt) { return static_cast<int>(std::count(prompt.begin(), prompt.end(), ' ')) + 31; }
int by_bytes(const std::string& prompt) { return static_cast<int>(prompt.size()) + 2; }
int by_three_bytes(const std::string& prompt) { return static_cast<int>(prompt.size()) / 3; }

std::string prompt_in(const net::HttpRequest& request) {
  const std::size_t from = request.body.find(R"("prompt":")") + 10;
  return request.body.substr(from, request.body.size() - 2 - from);
}

ScriptedTransport server(const Tokenizer& in_usage, const Tokenizer& on_route = {},
                         const std::string& card = R"({"id":"m"})") {
  return ScriptedTransport([=](const net::HttpRequest& request) -> Script {
    if (request.target == "/v1/models") return {{{0, R"({"data":[)" + card + "]}"}}};
    if (request.target == "/v1/completions") return paced(4, 0.01, 4, in_usage(prompt_in(request)));
    if (request.target != "/tokenize" || !on_route) return {.status = 404};
    return {{{0, R"({"count":)" + std::to_string(on_route(prompt_in(request))) + "}"}}};
  });
}

std::string prompt_sent(ScriptedTransport& transport, const Workload& workload) {
  run(transport, workload, {.start_s = transport.now_s(), .concurrency = 1, .request_count = 1}, 1);
  return prompt_in(transport.sent.back());
}

std::vector<std::string> codes_of(const std::vector<Warning>& warnings) {
  std::vector<std::string> codes(warnings.size());
  std::transform(warnings.begin(), warnings.end(), codes.begin(), [](const Warning& warning) { return warning.code; });
  return codes;
}

TEST(Handshake, PromptsHitTheirLengthWhateverTheTokenizer) {
  for (const Tokenizer tokenizer : {by_words, by_bytes, by_three_bytes}) {
    for (const int length : {40, 256, 20'000}) {
      for (const bool by_usage : {true, false}) {
        ScriptedTransport transport =
            by_usage ? server(tokenizer) : server([](const std::string&) { return 0; }, tokenizer);
        Workload workload{.spec = {.input = Lengths::fixed(length)}};
        const ServerInfo info = handshake(transport, {}, workload);
        EXPECT_EQ(info.prompts_sized_by, by_usage ? "usage" : "tokenizer");
        EXPECT_TRUE(info.warnings.empty());
        EXPECT_NEAR(tokenizer(prompt_sent(transport, workload)), length, 1 + length / 1000.0);
      }
    }
  }
}

TEST(Handshake, LengthsThatCannotBeHitAreSaid) {
  const auto codes = [](const Tokenizer& tokenizer, int length) {
    ScriptedTransport transport = server(tokenizer);
    Workload workload{.spec = {.input = Lengths::fixed(length)}};
    return codes_of(handshake(transport, {}, workload).warnings);
  };
  using Codes = std::vector<std::string>;
  EXPECT_EQ(codes([](const std::string&) { return 256; }, 256),
            (Codes{"constant_prompt_tokens", "prompt_length_unchecked"}));
  EXPECT_EQ(codes(by_words, 8), Codes{"prompt_length_off"});
  EXPECT_EQ(codes([](const std::string& prompt) { return std::min(by_words(prompt), 2048); }, 8000),
            Codes{"prompt_length_off"});
}

TEST(Handshake, WhatTheContextCannotHoldIsRefusedOrLeftOut) {
  ScriptedTransport transport = server(by_words, {}, R"({"id":"m","max_model_len":512})");
  Workload fits;
  EXPECT_EQ(handshake(transport, {}, fits).max_model_len, 512);
  Workload too_long{.spec = {.prefix_tokens = 1}};
  EXPECT_THROW(handshake(transport, {}, too_long), InputError);
  Workload traced{.spec = {.trace = {{0, 100, 10}, {1, 510, 10}}}};
  EXPECT_EQ(codes_of(handshake(transport, {}, traced).warnings), std::vector<std::string>{"requests_left_out"});
  EXPECT_EQ(traced.spec.trace.size(), 1U);
}

TEST(Handshake, RecordedAnswersAreSizedByTheServersTokenizer) {
  ScriptedTransport transport = server(by_bytes);
  Workload workload{.spec = {.dataset = {{.text = std::string(300, 'a'), .answer_bytes = 200},
                                         {.text = std::string(1500, 'a'), .answer_bytes = 9}}}};
  EXPECT_EQ(handshake(transport, {}, workload).warnings.at(0).code, "requests_left_out");
  ASSERT_EQ(workload.spec.dataset.size(), 1U);
  EXPECT_NEAR(*workload.spec.dataset[0].output_tokens, 200, 1);
}

TEST(Handshake, AServerThatNeverAnswersOrNeverStopsIsGivenUpOnSoon) {
  for (const Script& stream : {Script{.ending = Script::Ending::hangs}, paced(1000, 1, 1000)}) {
    ScriptedTransport transport(
        [&](const net::HttpRequest& request) { return request.method == "GET" ? Script{.status = 404} : stream; });
    Workload workload{.model = "m"};
    EXPECT_THROW(handshake(transport, {}, workload), RunError);
    EXPECT_LT(transport.now_s(), 21);
  }
}

TEST(Handshake, AConversationEndsWithItsLastTurnThatFits) {
  ScriptedTransport transport = server(by_bytes, {}, R"({"id":"m","max_model_len":1000})");
  const DatasetPrompt turn{.text = std::string(200, 'a'), .output_tokens = 100};
  DatasetPrompt talk = turn;
  talk.later_turns.assign(4, turn);
  Workload workload{.spec = {.dataset = {talk}, .turns = Lengths::fixed(5), .recorded_turns = true}};
  EXPECT_EQ(handshake(transport, {}, workload).warnings.at(0).message,
            "2 of the file's 5 requests are too long for the model's context of 1000 tokens, and are left out.");
  EXPECT_EQ(workload.spec.dataset.at(0).later_turns.size(), 2U);
}

}  // namespace
}  // namespace tokwatt::load
