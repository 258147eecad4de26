#include <gtest/gtest.h>

#include <cmath>

#include "base/error.hpp"
#include "load/prompts.hpp"
#include "load/scripted_transport.hpp"
#include "load/traffic.hpp"
#include "stats/summary.hpp"

namespace tokwatt::load {
namespace {

const Workload short_answers{.spec = {.input = Lengths::fixed(8), .output = Lengths::fixed(2), .seed = 5}};

std::vector<PlannedRequest> planned(const Workload& workload, const LevelLoad& order, Share share = {}) {
  std::vector<PlannedRequest> requests;
  Schedule schedule(workload.spec, order, share);
  while (const auto request = schedule.next()) requests.push_back(*request);
  return requests;
}

std::size_t shared_bytes(const std::string& a, const std::string& b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

std::ptrdiff_t words(const std::string& prompt) { return std::count(prompt.begin(), prompt.end(), ' ') + 1; }

TEST(Prompts, NoneStartsLikeAnotherAcrossLevelsAndRuns) {
  std::vector<std::string> prompts;
  for (const std::uint64_t salt : {1, 2}) {
    const Workload workload{.spec = {.input = Lengths::fixed(64)}, .salt = salt};
    for (const int level : {0, 1}) {
      std::set<std::string> first_words;
      for (const PlannedRequest& request : planned(workload, {.level = level, .rate = 1, .request_count = 256})) {
        prompts.push_back(prompt_text(workload, request));
        first_words.insert(prompts.back().substr(0, 4));
        EXPECT_EQ(words(prompts.back()), 64);
      }
      EXPECT_EQ(first_words.size(), 256U);
    }
  }
  std::sort(prompts.begin(), prompts.end());
  for (std::size_t at = 1; at < prompts.size(); ++at) EXPECT_LT(shared_bytes(prompts[at - 1], prompts[at]), 10U);
}

TEST(Prompts, ARequestHasOneTextWhicheverGeneratorSendsIt) {
  const Workload workload{.spec = {.input = Lengths::uniform(1, 999)}};
  const LevelLoad order{.rate = 5, .request_count = 100};
  const std::vector<PlannedRequest> whole = planned(workload, order);
  const std::vector<PlannedRequest> third = planned(workload, order, {1, 3});
  ASSERT_EQ(third.size(), 33U);
  for (const PlannedRequest& request : third)
    EXPECT_EQ(prompt_text(workload, request), prompt_text(workload, whole.at(request.id)));
}

TEST(Prompts, ADeliberatePrefixIsSharedAndNothingAfterIt) {
  const Workload workload{.spec = {.input = Lengths::fixed(20), .prefix_tokens = 100, .prefix_count = 3}};
  std::map<int, std::string> by_prefix;
  for (const PlannedRequest& request : planned(workload, {.rate = 1, .request_count = 50})) {
    const std::string prompt = prompt_text(workload, request);
    EXPECT_EQ(words(prompt), 120);
    const auto [first, is_new] = by_prefix.emplace(request.prefix, prompt);
    if (!is_new) {
      EXPECT_EQ(words(prompt.substr(0, shared_bytes(prompt, first->second))), 101);
    }
  }
  ASSERT_EQ(by_prefix.size(), 3U);
  EXPECT_LT(shared_bytes(by_prefix[0], by_prefix[1]), 4U);
}

TEST(Prompts, ATraceKeepsItsTimesLengthsAndSharedBlocks) {
  const Workload workload{
      .spec = {.trace = {{0, 1200, 5, {1, 2, 3}}, {3, 1100, 6, {1, 2, 4}}, {8, 600, 7, {9, 10}}}, .trace_speed = 2}};
  const std::vector<PlannedRequest> requests = planned(workload, {.start_s = 10});
  ASSERT_EQ(requests.size(), 3U);
  EXPECT_EQ(requests[2].due_s, 14);
  EXPECT_EQ(requests[2].output_tokens, 7);
  const std::string first = prompt_text(workload, requests[0]);
  EXPECT_EQ(words(first), 1200);
  EXPECT_EQ(words(first.substr(0, shared_bytes(first, prompt_text(workload, requests[1])))), 1025);
  EXPECT_LT(shared_bytes(first, prompt_text(workload, requests[2])), 4U);
  const PlannedRequest second_pass = planned(workload, {.rate = 1, .request_count = 4}).back();
  EXPECT_LT(shared_bytes(first, prompt_text(workload, second_pass)), 10U);
}

TEST(Generator, AnOpenLoopNeverWaitsForTheServer) {
  ScriptedTransport transport(paced(2, 50, 2));
  const Recorded recorded = run(transport, short_answers, {.rate = 100}, 30);
  EXPECT_NEAR(static_cast<double>(transport.most_open), 3000, 200);
  for (const auto& [id, request] : recorded.requests) {
    EXPECT_EQ(request.sent_s, request.due_s);
    EXPECT_EQ(request.outcome, Outcome::unfinished);
  }
}

TEST(Generator, AClosedLoopKeepsItsConcurrencyUntilTheCountIsSent) {
  ScriptedTransport transport(paced(2, 0.5, 2));
  const auto load = make_load(transport, {}, short_answers);
  load->start({.concurrency = 4, .request_count = 10});
  transport.sleep_until(1.5);
  EXPECT_EQ(load->open_requests(), 4);
  EXPECT_FALSE(load->exhausted());
  transport.sleep_until(2.5);
  EXPECT_EQ(load->open_requests(), 2);
  EXPECT_TRUE(load->exhausted());
  EXPECT_EQ(transport.most_open, 4U);
}

TEST(Generator, OnlyTheMiddleOfAnEvenStreamIsReadAtLeisure) {
  const auto waits_for = [](const Script& script, int asked_tokens) {
    ScriptedTransport transport(script);
    run(transport, {.spec = {.output = Lengths::fixed(asked_tokens)}}, {.concurrency = 1, .request_count = 2}, 10);
    return transport.waits;
  };
  EXPECT_EQ(waits_for(paced(6, 0.02, 6), 6), "-www----www---");
  EXPECT_EQ(waits_for(paced(6, 0.003, 6), 6), "--------------");
  // An answer that ends without notice would hold back the closed loop's next request.
  EXPECT_EQ(waits_for(paced(3, 0.02, 3), 100), "-www----");
}

TEST(Generator, TimeBehindACapCountsFromWhenTheRequestWasDue) {
  ScriptedTransport transport(paced(2, 0.5, 2));
  Workload workload = short_answers;
  workload.spec.burstiness.reset();
  const Recorded recorded = run(transport, workload, {.rate = 2, .concurrency = 1}, 3.2);
  EXPECT_EQ(transport.most_open, 1U);
  EXPECT_EQ(recorded.requests.at(2).due_s, 1);
  EXPECT_EQ(recorded.requests.at(2).sent_s, 2);
  EXPECT_EQ(recorded.requests.at(6).sent_s, std::nullopt);
}

TEST(Generator, AStoppedLevelDrainsAndLeavesTheNextAlone) {
  ScriptedTransport transport(paced(2, 1, 2));
  const auto load = make_load(transport, {}, short_answers);
  load->start({.concurrency = 5});
  transport.sleep_until(1);
  load->stop();
  load->start({.level = 1, .start_s = 1, .concurrency = 2});
  transport.sleep_until(10.5);
  EXPECT_EQ(load->open_requests(), 2);
  load->stop();
  transport.sleep_until(20);
  EXPECT_EQ(load->open_requests(), 0);
}

TEST(Generator, ALongQueueIsNoStallWhileOthersAreServed) {
  int count = 0;
  ScriptedTransport transport([&](const net::HttpRequest&) { return paced(1, count++ == 0 ? 600 : 1, 2); });
  EXPECT_EQ(run(transport, short_answers, {.concurrency = 2}, 700).requests.at(0).outcome, Outcome::ok);
}

TEST(Generator, SomeFailuresDoNotEndTheRunButADeadServerDoes) {
  int count = 0;
  bool dead = false;
  ScriptedTransport transport(
      [&](const net::HttpRequest&) { return dead || ++count % 2 == 0 ? Script{.status = 503} : paced(2, 1, 2); });
  const auto load = make_load(transport, {}, short_answers);
  Recorded recorded;
  load->start({.concurrency = 3});
  transport.sleep_until(300);
  EXPECT_NO_THROW(recorded.take(*load));
  dead = true;
  transport.sleep_until(340);
  EXPECT_THROW(recorded.take(*load), RunError);
  EXPECT_LT(transport.sent.size(), 2000U);
}

TEST(Generator, RunningOutOfDescriptorsIsNotTheServersFailure) {
  ScriptedTransport transport(
      {.ending = Script::Ending::breaks, .failure = {net::Failure::Kind::out_of_resources, "no descriptors"}});
  const auto load = make_load(transport, {}, short_answers);
  load->start({.concurrency = 3});
  transport.sleep_until(1);
  Batch batch;
  EXPECT_THROW(load->collect(batch), RunError);
  ASSERT_EQ(batch.events.size(), 1U);
  EXPECT_TRUE(batch.events[0].invalidates);
  for (const Request& request : batch.requests) EXPECT_EQ(request.outcome, Outcome::unfinished);
}

TEST(Generator, TheBodyHasNothingThatAServerMightRefuse) {
  ScriptedTransport transport(paced(2, 1, 2));
  const Workload workload{.spec = {.dataset = {{.text = "hi", .output_tokens = 9}}, .verbatim = true},
                          .api = Api::chat,
                          .model = "m\"",
                          .extra_body_json = R"({"top_k":1})"};
  run(transport, workload, {.concurrency = 1}, 1);
  EXPECT_EQ(transport.sent.at(0).target, "/v1/chat/completions");
  EXPECT_EQ(transport.sent.at(0).body,
            R"({"model":"m\"","stream":true,"stream_options":{"include_usage":true},"ignore_eos":true,"top_k":1,)"
            R"("max_tokens":9,"messages":[{"role":"user","content":"hi"}]})");
}

}  // namespace
}  // namespace tokwatt::load
