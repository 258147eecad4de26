#include <gtest/gtest.h>

#include "base/json.hpp"
#include "load/prompts.hpp"
#include "replay/read_text.hpp"
#include "workload/conversations.hpp"

namespace tokwatt::replay {
namespace {

using workload::TraceEntry;

std::string hashed_row(double time, int tokens, int ids, Json more = Json::object()) {
  more.update(
      {{"timestamp", time}, {"input_length", tokens}, {"output_length", 5}, {"hash_ids", std::vector<int>(ids)}});
  return more.dump() + "\n";
}

TEST(Trace, EachKindGivesTheSameRequests) {
  for (const char* content :
       {R"({"timestamp": 2500, "input_length": "30", "output_length": 4, "hash_ids": [1.0]}
           {"timestamp": 1000, "input_length": 10, "output_length": 2})",
        R"({"chat_id": 0, "parent_chat_id": -1, "timestamp": 1, "input_length": 10, "output_length": 2}
           {"chat_id": 1, "parent_chat_id": -1, "timestamp": 2.5, "input_length": 30, "output_length": 4})",
        R"({"timestamp": 1700000000.25, "input_length": 10, "output_length": 2}
           {"timestamp": 1700000001.75, "input_length": 30, "output_length": 4})",
        R"({"timestamp": "2026-01-15T09:00:00Z", "input_length": 10, "output_length": 2}
           {"timestamp": "2026-01-15T09:00:01.5Z", "input_length": 30, "output_length": 4})",
        R"({"id": "a", "requests": [{"t": 0, "in": 10, "out": 2}, {"t": 1.5, "in": 30, "out": 4}]})",
        "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-11-16 18:15:59.6805900,10,2\r\n2023-11-16 "
        "18:16:01.1805900,30,4\r\n",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 00:00:00+00:00,10,2\n2024-05-10 "
        "00:00:01.500000+00:00,30,4\n",
        "Timestamp,Model,Request tokens,Response tokens,Total "
        "tokens\n5,GPT-4,10,2,12\n6,GPT-4,9,0,9\n6.5,GPT-4,30,4,34\n",
        "\xEF\xBB\xBFMy trace\r\n\r\ntimestamp;request tokens;response tokens\r\n5;10;2\r\n6,5;30;4\r\n"}) {
    const std::vector<TraceEntry> trace = trace_in(content).trace;
    ASSERT_EQ(trace.size(), 2U) << content;
    EXPECT_EQ(trace[0].time_s, 0);
    EXPECT_NEAR(trace[1].time_s, 1.5, 1e-6) << content;
    EXPECT_EQ(trace[1].input_tokens, 30);
    EXPECT_EQ(trace[1].output_tokens, 4);
  }
  for (const char* bad :
       {"", "[]", "a,b\n1,2\n", R"({"timestamp": 1})", "TIMESTAMP,ContextTokens,GeneratedTokens\nnoon,1,1\n"}) {
    EXPECT_THROW(trace_in(bad), InputError) << bad;
  }
}

TEST(Trace, TimesThatMayBeSecondsAreNeverGuessedSilently) {
  const std::string fractions = hashed_row(0.5, 9, 1) + hashed_row(1.25, 9, 1);
  EXPECT_SAYS(refusal_of([&] { trace_in(fractions); }), "--trace-time-unit");
  EXPECT_EQ(trace_in(fractions, {.time_unit_s = 1}).trace.at(1).time_s, 0.75);
  const Contents close = trace_in(hashed_row(0, 9, 1) + hashed_row(2, 9, 1));
  EXPECT_EQ(close.trace.at(1).time_s, 0.002);
  EXPECT_SAYS(told(close), "trace_time_unit");
  EXPECT_EQ(told(trace_in(hashed_row(0, 9, 1) + hashed_row(200, 9, 1))), "");
}

TEST(Trace, BlocksHaveTheirFormatsSize) {
  const auto size_in = [](const std::string& file, const Options& options = {}) {
    return trace_in(file, options).trace.at(0).block_tokens;
  };
  EXPECT_EQ(size_in(hashed_row(0, 1200, 3)), 512);
  EXPECT_EQ(size_in(hashed_row(0, 640, 40, {{"chat_id", 0}})), 16);
  EXPECT_EQ(size_in(R"({"requests": [{"t": 0, "in": 130, "out": 1, "hash_ids": [1, 2]}]})"), 64);
  EXPECT_EQ(size_in(hashed_row(0, 1000, 10, {{"block_size", 100}})), 100);
  EXPECT_EQ(size_in(hashed_row(0, 1280, 10)), 128);
  EXPECT_SAYS(told(trace_in(hashed_row(0, 1280, 10))), "blocks of 128");
  EXPECT_SAYS(refusal_of([] { trace_in(hashed_row(0, 1000, 10)); }), "--trace-block-size");
  EXPECT_EQ(size_in(hashed_row(0, 1000, 10), {.block_tokens = 100}), 100);
}

TEST(Trace, SmallBlocksShareJustTheirOwnTokens) {
  const load::Workload workload{.spec = {.trace = trace_in(R"(
      {"chat_id": 0, "timestamp": 0, "input_length": 64, "output_length": 5, "hash_ids": [1, 2, 3, 4]}
      {"chat_id": 1, "timestamp": 1, "input_length": 64, "output_length": 5, "hash_ids": [1, 2, 5, 6]})")
                                                      .trace}};
  workload::Schedule schedule(workload.spec, {}, {});
  const std::string first = load::prompt_text(workload, *schedule.next());
  const std::string second = load::prompt_text(workload, *schedule.next());
  EXPECT_EQ(std::count(first.begin(), std::ranges::mismatch(first, second).in1, ' '), 32);
}

TEST(Trace, IdsThatAreLocalToAConversationAreSharedWithNoOther) {
  const std::string talk = R"({"requests": [{"t": 0, "in": 64, "out": 1, "hash_ids": [1]},
                                            {"t": 9, "in": 128, "out": 1, "hash_ids": [1, 2]}]})";
  const std::vector<TraceEntry> trace = trace_in(talk + talk).trace;
  ASSERT_EQ(trace.size(), 4U);
  EXPECT_EQ(trace[2].parent, 0);
  EXPECT_EQ(trace[2].blocks[0], trace[0].blocks[0]);
  EXPECT_NE(trace[1].blocks[0], trace[0].blocks[0]);
}

TEST(Trace, LinkedRequestsAreTurnsAndASecondChildBeginsAConversation) {
  const auto chat = [](int id, int parent, double time_s) {
    return hashed_row(time_s, 16 * (id + 1), id + 1, {{"chat_id", id}, {"parent_chat_id", parent}});
  };
  const workload::Spec spec{.trace = trace_in(chat(2, 1, 30) + chat(0, -1, 0) + chat(1, 0, 10) + chat(3, 0, 20)).trace,
                            .trace_speed = 2,
                            .turns = workload::Lengths::fixed(3),
                            .recorded_turns = true};
  workload::Schedule schedule(spec, {.start_s = 100}, {});
  std::vector<std::pair<double, int>> turns;
  for (auto turn = schedule.next(); turn; turn = schedule.following(*turn))
    turns.emplace_back(turn->due_s, *turn->input_tokens);
  EXPECT_EQ(turns, (std::vector<std::pair<double, int>>{{100, 16}, {105, 32}, {115, 48}}));
  EXPECT_EQ(schedule.next().value().due_s, 110);
  EXPECT_FALSE(schedule.next());
  const workload::ConversationMeans means = workload::conversation_means(spec, {}).value();
  EXPECT_EQ(means.turns, 2);
  EXPECT_EQ(means.lengths.input_tokens, 40);
  EXPECT_SAYS(refusal_of([&] { trace_in(chat(0, 1, 0) + chat(1, 0, 1)); }), "its own ancestor");
  EXPECT_SAYS(told(trace_in(chat(1, 7, 0))), "`parent_chat_id`");
}

TEST(Trace, AnIdIsTheSameWithADecimalPoint) {
  const Contents contents = trace_in(hashed_row(0, 16, 1, {{"chat_id", 7}, {"parent_chat_id", -1.0}}) +
                                     hashed_row(1, 16, 1, {{"chat_id", 8}, {"parent_chat_id", 7.0}}));
  EXPECT_EQ(contents.trace.at(1).parent, 0);
  EXPECT_EQ(told(contents), "");
}

TEST(Trace, ASessionsLengthsAreNewTokensUnlessItsIdsRepeat) {
  const std::string session =
      R"({"session_id": "a", "timestamp": 0, "input_length": 600, "output_length": 5, "hash_ids": [1, 2]}
      {"session_id": "a", "delay": 2500, "input_length": 700, "output_length": 5, "hash_ids": )";
  const Contents added = trace_in(session + "[3, 4]}");
  EXPECT_EQ(added.trace.at(1).think_s, 2.5);
  EXPECT_FALSE(added.trace[1].holds_history);
  EXPECT_SAYS(told(added), "--trace-lengths");
  EXPECT_TRUE(trace_in(session + "[1, 4]}").trace.at(1).holds_history);
  EXPECT_EQ(told(trace_in(session + "[3, 4]}", {.lengths_hold_history = true})), "");
}

TEST(Trace, LongPausesAreNamedAndCanBeCut) {
  const std::string talk =
      R"({"requests": [{"t": 0, "in": 9, "out": 1}, {"t": 7200, "in": 9, "out": 1}, {"t": 7203, "in": 9, "out": 1}]})";
  EXPECT_SAYS(told(trace_in(talk)), "2 h");
  EXPECT_EQ(trace_in(talk, {.longest_pause_s = 10}).trace.at(2).time_s, 13);
}

TEST(Trace, ATurnThatIsLeftOutTakesThoseThatBuildOnIt) {
  const std::string rows = "TIMESTAMP,Session ID,Request tokens,Response tokens\n0,a,9,1\n1,a,9,0\n2,a,9,1\n";
  EXPECT_EQ(trace_in(rows).trace.at(1).parent, 0);
  EXPECT_EQ(trace_in(rows, {.lengths_hold_history = false}).trace.size(), 1U);
}

}  // namespace
}  // namespace tokwatt::replay
