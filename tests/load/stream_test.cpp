#include <gtest/gtest.h>

#include "load/event_reader.hpp"
#include "load/scripted_transport.hpp"
#include "stats/random.hpp"

namespace tokwatt::load {
namespace {

using Codes = std::vector<std::string>;

Recorded play(const Script& script, int asked_tokens = 100, const Endpoint& endpoint = {}) {
  ScriptedTransport transport(script);
  const Workload workload{.spec = {.output = Lengths::fixed(asked_tokens)}, .ignore_eos = false};
  return run(transport, workload, {.concurrency = 1, .request_count = 1}, 3600, endpoint);
}

Request answer_to(const Script& script) { return play(script).requests.at(0); }

void expect_failure(const Script& script, const std::string& cause) {
  const Request request = answer_to(script);
  EXPECT_EQ(request.outcome, Outcome::failed);
  EXPECT_NE(request.error.find(cause), std::string::npos) << request.error;
}

TEST(Stream, RoleChunkIsNeitherFirstTokenNorGap) {
  for (const char* opening : {R"("role":"assistant")", R"("role":"assistant","content":null)", R"("content":"")"}) {
    const Request request =
        answer_to({{{0, delta(opening)}, {0.2, delta(R"("content":"a")")}, {0.21, delta(R"("content":"b")") + done}}});
    EXPECT_EQ(request.first_token_s, 0.2);
    ASSERT_EQ(request.gaps.counts().size(), 1U);
    EXPECT_NEAR(request.gaps.counts()[0].gap_s(), 0.01, 1e-4);
  }
}

TEST(Stream, ReasoningIsOutputButNotTheAnswer) {
  for (const std::string name : {"reasoning", "reasoning_content"}) {
    Script script;
    for (int step = 1; step <= 10; ++step)
      script.reads.emplace_back(0.1 * step, delta(R"("content":"",")" + name + R"(":"hm")"));
    Script answered = script;
    script.reads.emplace_back(1, done);
    answered.reads.emplace_back(1.5, delta(R"("content":"hm")") + done);
    EXPECT_EQ(answer_to(script).first_token_s, 0.1);
    EXPECT_EQ(answer_to(script).first_answer_s, std::nullopt);
    EXPECT_EQ(answer_to(script).outcome, Outcome::ok);
    EXPECT_EQ(answer_to(answered).first_answer_s, 1.5);
    EXPECT_EQ(answer_to(answered).chunks, 11);
  }
}

TEST(Stream, ToolCallsAreOutputAndNullIsAbsent) {
  const Request request = answer_to(
      {{{0.1, delta(R"("content":null,"tool_calls":[])")},
        {0.2, delta(R"("tool_calls":[{"function":{"arguments":"{"}}])")},
        {0.3, event(R"({"error":null,"usage":null,"choices":[{"delta":{"content":"a","tool_calls":null}}]})")},
        {0.3, event(R"({"choices":null})") + done}}});
  EXPECT_EQ(request.outcome, Outcome::ok);
  EXPECT_EQ(request.first_token_s, 0.2);
  EXPECT_EQ(request.chunks, 2);
}

TEST(Stream, EventsInOneReadShareItsTime) {
  const Request request = answer_to({{{0.5, text("a") + text("b") + text("c") + usage(3) + done}}});
  EXPECT_EQ(request.chunks, 3);
  EXPECT_EQ(request.last_token_s, 0.5);
  ASSERT_EQ(request.gaps.counts().size(), 1U);
  EXPECT_EQ(request.gaps.counts()[0].gap_s(), 0);
  EXPECT_EQ(request.gaps.counts()[0].count, 2U);
}

TEST(Stream, AnyLineEndAndAnySplitGiveTheSameAnswer) {
  const std::string body = "\xEF\xBB\xBF" + text("\xE2\x82\xAC") + ": ping\n\n:\n\nevent: ping\ndata: noon\n\n" +
                           text("b\\\"") +
                           R"(data:{"choices":[{"text":"c"}]} )"
                           "\n\nid: 4\ndata: {\"choices\":\ndata: [{\"text\":\"d\"}]}\n\n" +
                           text(std::string(70'000, 'e')) + usage(5) + "data: [DONE]";
  stats::Random random(1);
  for (const std::string line_end : {"\n", "\r\n", "\r"}) {
    std::string wire;
    for (const char letter : body) wire += letter == '\n' ? line_end : std::string(1, letter);
    for (const int longest_read : {1, 2, 7, 60, 100'000}) {
      Script script;
      for (std::size_t at = 0; at < wire.size(); at += script.reads.back().second.size()) {
        const bool in_long_text = at > 500 && at < 69'000;
        script.reads.emplace_back(1, wire.substr(at, in_long_text ? 999 : random.between(1, longest_read)));
      }
      const Request request = answer_to(script);
      EXPECT_EQ(request.outcome, Outcome::ok) << request.error;
      EXPECT_EQ(request.chunks, 5);
      EXPECT_EQ(request.output_tokens, 5);
    }
  }
}

TEST(Stream, AnErrorUnderStatus200IsAFailureWithTheServersMessage) {
  for (const std::string& error :
       {event(R"({"error":{"message":"out of memory","code":500}})"), event(R"({"error":"out of memory"})"),
        event(R"({"object":"error","message":"out of memory"})"),
        std::string("error: {\"message\":\"out of memory\"}\n\n"), std::string("event: error\ndata: out of memory\n\n"),
        event(R"({"choices":[{"text":"a"}],"error":{"message":"out of memory"}})")}) {
    expect_failure({{{0.1, error + done}}}, "error: out of memory");
    expect_failure({{{0.1, text("a") + text("b")}, {0.2, error + done}}}, "error: out of memory");
  }
}

TEST(Stream, EachOtherFaultIsNamed) {
  expect_failure({{{0.1, text("a") + event(R"({"choices":[{"finish_reason":"abort"}]})") + done}}},
                 "finish reason abort");
  expect_failure({{{0.1, text("a") + event(R"({"choices":[{"text":"","finish_reason":""}]})")}}}, "broke off");
  expect_failure({.reads = {{0.1, text("a")}}, .ending = Script::Ending::breaks}, "connection broke");
  expect_failure({{{0.1, text("a") + "data: {\"choi"}}}, "not a JSON object");
  expect_failure({{{0.1, event(std::string(10'000, '['))}}}, "not a JSON object");
  expect_failure({{{0.1, R"({"choices":[{"text":"whole"}]})"}}}, "not an event stream");
  expect_failure({.reads = {{0.1, R"({"error":{"message":"slow down"}})"}}, .status = 429}, "HTTP 429: slow down");
  expect_failure({.ending = Script::Ending::hangs}, "no answer came for 120 s");
  expect_failure({.reads = {{1, text("a")}, {100, ":\n\n"}}, .ending = Script::Ending::hangs},
                 "no token came for 120 s");
  expect_failure(paced(1000, 0.01, 1000), "endless stream: 457 chunks");
  expect_failure({.reads = {20, {0.1, std::string(1 << 20, 'x')}}}, "without a token");
}

TEST(Stream, AFinishReasonOrDoneIsEnough) {
  EXPECT_EQ(answer_to({{{0.1, event(R"({"choices":[{"text":"a","finish_reason":"length"}]})")}}}).outcome, Outcome::ok);
  for (const auto ending : {Script::Ending::breaks, Script::Ending::hangs}) {
    const Request request = answer_to({.reads = {{0.1, text("a") + done}}, .ending = ending});
    EXPECT_EQ(request.outcome, Outcome::ok);
    EXPECT_EQ(request.done_s, 0.1);
  }
}

TEST(Stream, AnAnswerWithoutATokenIsEmpty) {
  const Request request = answer_to({{{0.1, delta(R"("role":"assistant")") + text("") + usage(0) + done}}});
  EXPECT_EQ(request.outcome, Outcome::empty);
  EXPECT_EQ(request.first_token_s, std::nullopt);
}

TEST(Stream, ASecretThatTheServerRepeatsIsNotKept) {
  const Endpoint endpoint{.headers = {{"Authorization", "Bearer sk-very-secret"}}};
  const Script script{.reads = {{0, std::string(490, '.') + "sk-very-secret\x1B[2J"}}, .status = 401};
  EXPECT_EQ(play(script, 1, endpoint).requests.at(0).error.find('s'), std::string::npos);
  EXPECT_EQ(endpoint.quoted("bad key sk-very-secret\x1B[2J"), "bad key [hidden] [2J");
}

TEST(Stream, TheShortcutForRepeatedEventsSeesAnyOtherChange) {
  EventReader reader;
  const auto read = [&](const std::string& piece) {
    return reader.read(R"({"choices":[{"text":")" + piece + R"("}]})");
  };
  EXPECT_TRUE(read("a")->output);
  EXPECT_TRUE(read("b\\n")->output);
  EXPECT_FALSE(read("")->output);
  EXPECT_TRUE(read(R"(a","finish_reason":"stop)")->finished);
  EXPECT_FALSE(read("a\\"));
  // The text also stands as the id here, and a change in the id is no token.
  EXPECT_TRUE(reader.read(R"({"id":"a","choices":[{"text":"a"}]})")->output);
  EXPECT_FALSE(reader.read(R"({"id":"a","choices":[{"text":""}]})")->output);
}

TEST(Counting, UsageIsSpreadOverChunksOfSeveralTokens) {
  const Recorded recorded = play(paced(50, 0.0199, 100));
  EXPECT_EQ(recorded.requests.at(0).output_tokens, 100);
  EXPECT_EQ(recorded.requests.at(0).chunks, 50);
  for (const auto& [bin, tokens] : recorded.bins) EXPECT_NEAR(tokens, 10, 1e-9) << bin;
  EXPECT_NEAR(recorded.tokens(), 100, 1e-9);
  EXPECT_EQ(recorded.codes, Codes{"tokens_spread"});
}

TEST(Counting, AnOpenAnswerCountsAtTheRatioLearned) {
  ScriptedTransport transport(paced(10, 0.1, 30));
  const Recorded recorded = run(transport, {.spec = {.output = Lengths::fixed(30)}}, {.concurrency = 1}, 1.55);
  EXPECT_EQ(recorded.requests.at(1).outcome, Outcome::unfinished);
  EXPECT_NEAR(recorded.tokens(), 30 + 5 * 3, 1e-9);
}

TEST(Counting, RunningUsageIsNeverAddedUpAndPlacesEachToken) {
  const auto counted = [](const std::string& piece, int so_far) {
    return event(R"({"choices":[{"text":")" + piece + R"("}],"usage":{"completion_tokens":)" + std::to_string(so_far) +
                 "}}");
  };
  const Recorded recorded = play({{{0.05, counted("", 0)},
                                   {0.15, counted("", 2)},
                                   {0.25, counted("a", 3)},
                                   {0.35, counted("b", 10)},
                                   {0.35, usage(10) + usage(0) + done}}});
  EXPECT_EQ(recorded.requests.at(0).first_token_s, 0.15);
  EXPECT_EQ(recorded.requests.at(0).output_tokens, 10);
  EXPECT_EQ(recorded.bins, (std::map<std::int64_t, double>{{1, 2}, {2, 1}, {3, 7}}));
  EXPECT_TRUE(recorded.codes.empty());
}

TEST(Counting, TokensWithoutTextEndAnAnswerOnlyIfTheUsageCountsThem) {
  const auto ending_with = [](int tokens) {
    return play(
        {{{0.05, text("a")}, {0.15, text("b")}, {0.25, text("")}, {0.35, text("")}, {0.9, usage(tokens) + done}}});
  };
  EXPECT_EQ(ending_with(4).requests.at(0).last_token_s, 0.35);
  EXPECT_EQ(ending_with(4).bins, (std::map<std::int64_t, double>{{0, 1}, {1, 1}, {2, 1}, {3, 1}}));
  EXPECT_EQ(ending_with(2).requests.at(0).last_token_s, 0.15);
}

TEST(Counting, ARunningCountThatStopsIsNotTheTotal) {
  const std::string counted = event(R"({"choices":[{"text":"a"}],"usage":{"completion_tokens":1}})");
  const Request request = answer_to({{{0.1, counted + text("b") + text("c") + done}}});
  EXPECT_EQ(request.output_tokens, std::nullopt);
  EXPECT_EQ(request.chunks, 3);
  EXPECT_EQ(answer_to({{{0.1, counted + text("b") + usage(4) + done}}}).output_tokens, 4);
}

TEST(Counting, UsageBesideTheLastTextIsTheTotal) {
  const Recorded recorded = play(
      {{{0.05, text("a")},
        {0.15, event(R"({"choices":[{"text":"b","finish_reason":"length"}],"usage":)"
                     R"({"completion_tokens":4,"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":6}}})")}}});
  EXPECT_EQ(recorded.bins, (std::map<std::int64_t, double>{{0, 2}, {1, 2}}));
  EXPECT_EQ(recorded.requests.at(0).input_tokens, 9);
  EXPECT_EQ(recorded.requests.at(0).cached_tokens, 6);
}

TEST(Counting, WhatCannotBeTrustedIsSaid) {
  EXPECT_TRUE(play(paced(8, 0.01, 8), 8).codes.empty());
  EXPECT_EQ(play(paced(9, 0.01, 9), 8).codes, Codes{"output_above_limit"});
  const Recorded without_usage = play({{{0.1, text("a") + text("b") + done}}});
  EXPECT_EQ(without_usage.codes, Codes{"no_usage"});
  EXPECT_EQ(without_usage.requests.at(0).output_tokens, std::nullopt);
  EXPECT_EQ(without_usage.tokens(), 2);
  ScriptedTransport transport(paced(5, 0.1, 5));
  EXPECT_EQ(run(transport, {}, {.concurrency = 2}, 10).codes, Codes{"output_below_length"});
}

}  // namespace
}  // namespace tokwatt::load
