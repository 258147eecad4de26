#include <gtest/gtest.h>

#include "base/format.hpp"
#include "load/scripted_transport.hpp"

// One answer of 40 tokens, a token every 0.1 s, in each shape that servers and gateways give it.
namespace tokwatt::load {
namespace {

using Remarks = std::vector<std::string>;

constexpr const char* plain_reasoning = R"("reasoning_content":" x")";
constexpr const char* plain_answer = R"("content":" x")";

std::string counts(const std::string& fields) { return event(R"({"choices":[],"usage":{)" + fields + "}}"); }

std::string counted_delta(const std::string& fields, const std::string& usage_fields) {
  return event(R"({"choices":[{"delta":{)" + fields + R"(}}],"usage":{)" + usage_fields + "}}");
}

/// `at_token` gives what is sent as that token is made, from 0.
Recorded play_tokens(const std::function<std::string(int)>& at_token, const std::string& closing, int asked = 100) {
  Script script;
  for (int token = 0; token < 40; ++token) {
    if (!at_token(token).empty()) script.reads.emplace_back(0.05 + 0.1 * token, at_token(token));
  }
  script.reads.emplace_back(3.96, closing + done);
  ScriptedTransport transport(script);
  Workload workload{.ignore_eos = false};
  workload.spec.output = workload::Lengths::fixed(asked);
  return run(transport, workload, {.concurrency = 1, .request_count = 1}, 10);
}

auto thinks_for(int tokens, const std::string& reasoning = plain_reasoning, const std::string& answer = plain_answer) {
  return [=](int token) { return token >= tokens ? delta(answer) : reasoning.empty() ? "" : delta(reasoning); };
}

void expect_a_token_a_bin(const Recorded& recorded, const Remarks& remarks = {}) {
  EXPECT_EQ(recorded.requests.at(0).output_tokens, 40);
  EXPECT_NEAR(recorded.tokens(), 40, 1e-9);
  EXPECT_EQ(recorded.bins.size(), 40U);
  for (const auto& [bin, tokens] : recorded.bins) EXPECT_NEAR(tokens, 1, 1e-9) << bin;
  EXPECT_EQ(recorded.codes, remarks);
}

/// The ways of counting `reasoning` of 40 tokens, with a prompt of 7.
std::vector<std::string> usages_with(int reasoning) {
  const std::string within = R"("prompt_tokens":7,"completion_tokens":40)";
  const std::string beside = formatted(R"("prompt_tokens":7,"completion_tokens":{})", 40 - reasoning);
  const std::string details = formatted(R"(,"completion_tokens_details":{{"reasoning_tokens":{}}})", reasoning);
  const std::string total = R"(,"total_tokens":47)";
  return {
      within + details,
      within + details + total,
      beside + details,
      beside + details + total,
      beside + total,
      beside + total + formatted(R"(,"reasoning_tokens":{})", reasoning),
      formatted(R"("input_tokens":7,"output_tokens":40,"output_tokens_details":{{"reasoning_tokens":{}}})", reasoning)};
}

TEST(Usage, StreamedReasoningCountsOnceWhereverTheUsagePutsIt) {
  for (const int reasoning : {10, 20, 30, 40}) {
    for (const std::string& fields : usages_with(reasoning)) {
      SCOPED_TRACE(fields);
      const Recorded recorded = play_tokens(thinks_for(reasoning), counts(fields));
      expect_a_token_a_bin(recorded);
      EXPECT_EQ(recorded.requests.at(0).input_tokens, 7);
      EXPECT_EQ(recorded.requests.at(0).hidden_tokens, std::nullopt);
    }
  }
}

TEST(Usage, ReasoningThatNoCountIncludesIsCountedByItsChunks) {
  for (const char* total : {"", R"(,"total_tokens":17)"}) {
    const std::string closing = counts(R"("prompt_tokens":7,"completion_tokens":10)" + std::string(total));
    expect_a_token_a_bin(play_tokens(thinks_for(30), closing), {"reasoning_from_chunks"});
  }
  expect_a_token_a_bin(play_tokens(thinks_for(30), usage(40)));
  // A count that is too low even for the text is left as it is, for the verdict to refuse.
  EXPECT_EQ(play_tokens(thinks_for(30), usage(1)).requests.at(0).output_tokens, 1);
}

TEST(Usage, HiddenReasoningIsPlacedBeforeTheAnswer) {
  for (const int reasoning : {10, 30}) {
    for (const std::string& fields : usages_with(reasoning)) {
      SCOPED_TRACE(fields);
      const Recorded recorded = play_tokens(thinks_for(reasoning, ""), counts(fields), 40);
      const Request& request = recorded.requests.at(0);
      EXPECT_EQ(request.output_tokens, 40);
      EXPECT_EQ(request.hidden_tokens, reasoning);
      EXPECT_EQ(request.chunks, 40 - reasoning);
      EXPECT_NEAR(recorded.tokens(), 40, 1e-9);
      EXPECT_NEAR(recorded.bins.at(0), 1, 0.1);
      EXPECT_NEAR(recorded.bins.at(39), 1, 1e-9);
      EXPECT_EQ(recorded.codes, Remarks{"reasoning_hidden"});
    }
  }
}

TEST(Usage, ASummaryDoesNotPassForTheReasoning) {
  const auto summarised = [](int token) {
    return token >= 30 ? delta(plain_answer) : token == 20 ? delta(R"("reasoning_details":[{"summary":"so"}])") : "";
  };
  const Recorded recorded = play_tokens(summarised, counts(usages_with(30).at(1)));
  EXPECT_EQ(recorded.requests.at(0).hidden_tokens, 30);
  EXPECT_NEAR(recorded.bins.at(20), 1, 0.1);
}

TEST(Usage, ReasoningInsideTheTextIsNeitherHiddenNorAdded) {
  expect_a_token_a_bin(play_tokens(thinks_for(0), counts(usages_with(30).at(1))));
  // Without a total it could as well be hidden, and beside the count.
  expect_a_token_a_bin(play_tokens(thinks_for(0), counts(usages_with(30).at(0)), 40), {"usage_unclear"});
}

TEST(Usage, EachShapeOfReasoningAndOfTextIsOneChunk) {
  const char* reasonings[] = {R"("reasoning":" x","content":"")",
                              R"("thinking":" x")",
                              R"("reasoning":" x","reasoning_content":" x")",
                              R"("reasoning_details":[{"type":"reasoning.text","text":" x"}])",
                              R"("reasoning":" x","reasoning_details":[{"text":" x"}])",
                              R"("thinking_blocks":[{"type":"thinking","thinking":" x"}])",
                              R"("content":[{"type":"reasoning","text":" x"}])",
                              R"("content":[{"type":"thinking","thinking":[{"type":"text","text":" x"}]}])"};
  const char* answers[] = {R"("content":[{"type":"text","text":" x"}])", R"("content":null,"refusal":" x")",
                           R"("tool_calls":[{"function":{"arguments":"x"}}])", R"("function_call":{"arguments":"x"})",
                           R"("content":" x","reasoning":null,"reasoning_details":[])"};
  for (const char* reasoning : reasonings) {
    for (const char* answer : answers) {
      SCOPED_TRACE(formatted("{} then {}", reasoning, answer));
      const Recorded recorded = play_tokens(thinks_for(30, reasoning, answer), usage(40));
      expect_a_token_a_bin(recorded);
      EXPECT_EQ(recorded.requests.at(0).chunks, 40);
      EXPECT_EQ(recorded.requests.at(0).first_token_s, 0.05);
      EXPECT_NEAR(*recorded.requests.at(0).first_answer_s, 3.05, 1e-9);
    }
  }
}

TEST(Usage, AnEnvelopeWithoutTextIsNoChunk) {
  for (const char* empty : {R"("content":[])", R"("content":[{"type":"text","text":""}])", R"("refusal":"")",
                            R"("reasoning_details":[{"type":"reasoning.encrypted","data":"abc"}])",
                            R"("function_call":{"name":"","arguments":""})"}) {
    EXPECT_EQ(play_tokens(thinks_for(30, empty), usage(10)).requests.at(0).chunks, 10) << empty;
  }
}

TEST(Usage, ACountInEveryChunkMayRunOrStandAloneOrRepeatTheTotal) {
  const std::function<int(int)> styles[] = {[](int token) { return token + 1; }, [](int) { return 1; },
                                            [](int) { return 40; }, [](int token) { return token < 39 ? 1 : 40; }};
  const std::string finish = event(R"({"choices":[{"finish_reason":"stop"}],"usage":{"completion_tokens":40}})");
  for (const auto& style : styles) {
    for (const std::string& closing : {std::string(), usage(40), usage(0, 0), finish}) {
      SCOPED_TRACE(formatted("from {} to {}, then {}", style(0), style(39), closing));
      const auto chunk = [&](int token) {
        return counted_delta(plain_answer, formatted(R"("completion_tokens":{})", style(token)));
      };
      const Recorded recorded = play_tokens(chunk, closing);
      expect_a_token_a_bin(recorded);
      EXPECT_EQ(recorded.requests.at(0).chunks, 40);
    }
  }
}

TEST(Usage, CountsOfSingleChunksAddUpAndPlaceTheirTokens) {
  const std::map<std::int64_t, double> sizes{{0, 1}, {12, 12}, {15, 3}, {30, 15}, {39, 9}};
  const auto chunk = [&](int token) {
    return sizes.contains(token) ? counted_delta(plain_answer, formatted(R"("output_tokens":{})", sizes.at(token)))
                                 : "";
  };
  const Recorded recorded = play_tokens(chunk, "");
  EXPECT_EQ(recorded.requests.at(0).output_tokens, 40);
  EXPECT_EQ(recorded.bins, sizes);

  const auto tens = [](int token) {
    return token % 10 == 9 ? counted_delta(plain_answer, R"("output_tokens":10)") : "";
  };
  EXPECT_EQ(play_tokens(tens, "", 40).requests.at(0).output_tokens, 40);
  EXPECT_EQ(play_tokens(tens, "").codes.back(), "usage_unclear");
}

TEST(Usage, ARunningCountMayKeepItsReasoningBeside) {
  const auto chunk = [](int token) {
    return counted_delta(
        token < 10 ? plain_reasoning : plain_answer,
        formatted(R"("completion_tokens":{},"reasoning_tokens":{})", std::max(0, token - 9), std::min(token + 1, 10)));
  };
  expect_a_token_a_bin(play_tokens(chunk, ""));
}

TEST(Usage, ARunningCountThatStartsHighShowsHiddenReasoning) {
  const auto chunk = [](int token) {
    return token < 30 ? "" : counted_delta(plain_answer, formatted(R"("completion_tokens":{})", token + 1));
  };
  const Recorded recorded = play_tokens(chunk, "");
  EXPECT_EQ(recorded.requests.at(0).hidden_tokens, 30);
  EXPECT_NEAR(recorded.tokens(), 40, 1e-9);
}

TEST(Usage, AnOpeningCountDoesNotStandForTheAnswer) {
  const auto chunk = [](int token) {
    return token == 0 ? counted_delta(plain_answer, R"("input_tokens":7,"output_tokens":1)") : delta(plain_answer);
  };
  expect_a_token_a_bin(play_tokens(chunk, counts(R"("output_tokens":40)")));
}

TEST(Usage, ARepeatedOrZeroedUsageChangesNothing) {
  const std::string first = counts(usages_with(30).at(3) + R"(,"prompt_tokens_details":{"cached_tokens":4})");
  const std::string zeros = R"("prompt_tokens":0,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":0})";
  for (const std::string& again : {first, usage(10), counts(zeros)}) {
    const Recorded recorded = play_tokens(thinks_for(30), first + again);
    expect_a_token_a_bin(recorded);
    EXPECT_EQ(recorded.requests.at(0).cached_tokens, 4);
  }
}

TEST(Usage, CachedTokensInTheTotalAreNotOutput) {
  const Recorded recorded = play_tokens(
      thinks_for(0), counts(R"("input_tokens":7,"cache_read_input_tokens":90,"output_tokens":40,"total_tokens":137)"));
  expect_a_token_a_bin(recorded);
  EXPECT_EQ(recorded.requests.at(0).input_tokens, 97);
  EXPECT_EQ(recorded.requests.at(0).cached_tokens, 90);
}

}  // namespace
}  // namespace tokwatt::load
