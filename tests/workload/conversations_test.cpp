#include "workload/conversations.hpp"

#include <gtest/gtest.h>

#include <map>

namespace tokwatt::workload {
namespace {

Spec talk(const std::string& turns, const std::string& think) {
  return {.input = Lengths::uniform(10, 30),
          .output = Lengths::uniform(40, 60),
          .prefix_tokens = 100,
          .seed = 3,
          .turns = parse_lengths(turns, "--turns", counted_turns),
          .think = parse_durations(think, "--think-time"),
          .context = Lengths::fixed(1000)};
}

TEST(Conversations, TheirMeansAreThoseOfTheTurnsDrawn) {
  for (const std::optional<int> max_tokens : {std::optional<int>(), std::optional(1500)}) {
    Spec spec = talk("exponential:6:30", "lognormal:20:10");
    spec.max_tokens = max_tokens;
    const ConversationMeans means = conversation_means(spec, {.rate = 1}).value();
    constexpr int conversations = 20'000;
    Schedule schedule(spec, {.step = 1, .rate = 1}, {});
    double turns = 0;
    double input = 0;
    double think_s = 0;
    for (int count = 0; count < conversations; ++count) {
      for (auto request = schedule.next(); request; request = schedule.following(*request)) {
        ++turns;
        input += request->input_tokens.value();
        think_s += request->think_s;
        ASSERT_LE(*request->input_tokens + request->output_tokens, max_tokens.value_or(1'000'000));
      }
    }
    EXPECT_NEAR(turns / conversations / means.turns, 1, 0.02);
    EXPECT_NEAR(input / turns / means.lengths.input_tokens.value(), 1, 0.01);
    EXPECT_NEAR(think_s / (turns - conversations), means.think_s, 0.2);
    EXPECT_EQ(means.outgrown_share > 0, max_tokens.has_value());
  }
}

TEST(Conversations, AClosedLoopsClientsBeginSpreadOverAConversationsLength) {
  const auto clients_by_turns = [](const std::string& think) {
    const Spec spec = talk("3", think);
    Schedule schedule(spec, {.concurrency = 60}, {});
    std::map<int, int> clients;
    for (int client = 0; client < 60; ++client) ++clients[schedule.next().value().turns];
    EXPECT_EQ(schedule.next().value().turns, 3);
    return clients;
  };
  EXPECT_EQ(clients_by_turns("0"), (std::map<int, int>{{1, 20}, {2, 20}, {3, 20}}));
  EXPECT_EQ(clients_by_turns("1000"), (std::map<int, int>{{1, 30}, {2, 30}}));
}

}  // namespace
}  // namespace tokwatt::workload
