#include <gtest/gtest.h>

#include <sstream>

#include "load/handshake.hpp"
#include "load/scripted_transport.hpp"
#include "load/workload_files.hpp"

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

std::vector<DatasetPrompt> dataset_in(const std::string& content, std::vector<Warning>& warnings) {
  std::istringstream input(content);
  return read_dataset(input, "file", warnings);
}

std::vector<TraceEntry> trace_in(const std::string& content) {
  std::vector<Warning> warnings;
  return read_trace(std::make_unique<std::istringstream>(content), "file", warnings);
}

TEST(Files, ShareGptGivesTheFirstQuestionAndItsAnswersSize) {
  std::vector<Warning> warnings;
  const auto dataset =
      dataset_in(R"([{"conversations": [{"from": "system", "value": "s"}, {"from": "Human", "value": "a \"}\"\n"},
      {"from": "gpt", "value": "12345678"}]}, {"conversations": []}, {"conversations": [{"from": "human", "value": "alone"}]}])",
                 warnings);
  ASSERT_EQ(dataset.size(), 1U);
  EXPECT_EQ(dataset[0].text, R"(a \"}\"\n)");
  EXPECT_EQ(dataset[0].answer_bytes, 8);
  EXPECT_EQ(warnings.at(0).message, "2 of the 3 requests in file have no prompt or no answer, and are left out.");
}

TEST(Files, JsonLinesReadAsWindowsSavesThem) {
  std::vector<Warning> warnings;
  const auto dataset = dataset_in(
      "\xEF\xBB\xBF{\"prompt\": \"a\", \"output_tokens\": 7}\r\n\r\n"
      R"({"messages": [{"role": "system", "content": "b"}, {"role": "user", "content": "c"}]})"
      "\r\n{\"prompt\": \"cut",
      warnings);
  ASSERT_EQ(dataset.size(), 2U);
  EXPECT_EQ(dataset[0].output_tokens, 7);
  EXPECT_EQ(dataset[1].role, "system");
  EXPECT_EQ(dataset[1].messages, R"(,{"role":"user","content":"c"})");
  EXPECT_EQ(codes_of(warnings), std::vector<std::string>{"cut_off"});
}

TEST(Files, AFaultIsGivenWithItsLine) {
  for (const std::string& second :
       std::vector<std::string>{R"({"question": "a"})", R"({"prompt": "a", "max_tokens": -1})", R"({"prompt": a})",
                                "plain text", "{\"prompt\": \"a\"\n{\"prompt\": \"b\"}\n{\"prompt\": \"c\"}",
                                std::string(1000, '['), "{\"a\":" + std::string(1000, '[') + "}"}) {
    try {
      std::vector<Warning> warnings;
      dataset_in("{\"prompt\": \"a\"}\n" + second + "\n", warnings);
      ADD_FAILURE() << second;
    } catch (const InputError& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with("file, line 2: ")) << error.what();
    }
  }
}

TEST(Files, EachKindOfTraceGivesTheSameRequests) {
  for (const char* content :
       {R"({"timestamp": 2500, "input_length": "30", "output_length": 4, "hash_ids": [1.0]})"
        "\n"
        R"({"timestamp": 1000, "input_length": 10, "output_length": 2})",
        "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-11-16 18:15:59.6805900,10,2\r\n2023-11-16 "
        "18:16:01.1805900,30,4\r\n",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 00:00:00+00:00,10,2\n2024-05-10 "
        "00:00:01.500000+00:00,30,4\n",
        "Timestamp,Model,Request tokens,Response tokens,Total "
        "tokens\n5,GPT-4,10,2,12\n6,GPT-4,9,0,9\n6.5,GPT-4,30,4,34\n",
        "\xEF\xBB\xBFMy trace\r\n\r\ntimestamp;request tokens;response tokens\r\n5;10;2\r\n6,5;30;4\r\n"}) {
    const std::vector<TraceEntry> trace = trace_in(content);
    ASSERT_EQ(trace.size(), 2U) << content;
    EXPECT_EQ(trace[0].time_s, 0);
    EXPECT_NEAR(trace[1].time_s, 1.5, 1e-6);
    EXPECT_EQ(trace[1].input_tokens, 30);
    EXPECT_EQ(trace[1].output_tokens, 4);
  }
  for (const char* bad :
       {"", "a,b\n1,2\n", R"({"timestamp": 1})", "TIMESTAMP,ContextTokens,GeneratedTokens\nnoon,1,1\n"}) {
    EXPECT_THROW(trace_in(bad), InputError) << bad;
  }
}

}  // namespace
}  // namespace tokwatt::load
