#include "workload/conversations.hpp"

#include <cmath>
#include <vector>

#include "stats/summary.hpp"

namespace tokwatt::workload {
namespace {

constexpr double built_up_share = 0.98;
constexpr std::size_t sampled_turns = 100'000;

/// Conversations as the schedule draws them, for what has no closed form.
struct SampledTurns {
  std::vector<double> earlier_turns;
  std::vector<double> earlier_think_s;
  double conversations = 0;
  double outgrown = 0;
  double turns_planned = 0;
  double input_tokens = 0;
  double output_tokens = 0;
  double think_s = 0;
};

SampledTurns sample_turns(const Spec& spec, LevelLoad load) {
  load.rate = 1;
  load.concurrency.reset();
  load.request_count.reset();
  Schedule schedule(spec, load, {});
  SampledTurns sample;
  // A file is gone through a whole number of times, so that its means are exact.
  const auto pass = static_cast<double>(std::max<std::size_t>(1, schedule.recorded_conversations()));
  for (; sample.earlier_turns.size() < sampled_turns || std::fmod(sample.conversations, pass) > 0;
       ++sample.conversations) {
    std::optional<PlannedRequest> request = schedule.next();
    int turns_left = request->turns;
    sample.turns_planned += turns_left;
    double due_s = request->due_s;
    for (double think_s = 0; request; request = schedule.following(*request), --turns_left) {
      sample.earlier_turns.push_back(request->turn);
      const double pause_s = std::max(request->think_s, request->due_s - due_s);
      due_s = request->due_s;
      sample.think_s += pause_s;
      sample.earlier_think_s.push_back(think_s += pause_s);
      sample.input_tokens += request->input_tokens.value_or(0);
      sample.output_tokens += request->output_tokens;
    }
    sample.outgrown += turns_left > 0 ? 1 : 0;
  }
  return sample;
}

/// Exact, for conversations that all reach their last turn.
MeanLengths mean_turn_lengths(const Spec& spec, const LevelLoad& load) {
  const double turns = spec.turns.mean();
  double earlier_turns = 0;
  for (int turn = 1; turn < spec.turns.high(); ++turn) earlier_turns += turn * spec.turns.share_above(turn) / turns;
  const double input = load.input_tokens ? *load.input_tokens : spec.input.mean();
  const double output = load.output_tokens ? *load.output_tokens : spec.output.mean();
  MeanLengths lengths = mean_lengths(spec, load);
  if (lengths.input_tokens) *lengths.input_tokens += earlier_turns * (input + output + spec.image_tokens);
  lengths.output_tokens = output + (lengths.output_tokens - output) / turns;
  return lengths;
}

}  // namespace

std::optional<ConversationMeans> conversation_means(const Spec& spec, const LevelLoad& load) {
  if (spec.turns.high() == 1) return std::nullopt;
  const SampledTurns sample = sample_turns(spec, load);
  const auto turns_sent = static_cast<double>(sample.earlier_turns.size());
  ConversationMeans means{
      .turns = spec.turns.mean() * turns_sent / sample.turns_planned,
      .think_s = spec.think.mean_s(),
      .lengths = mean_turn_lengths(spec, load),
      .outgrown_share = sample.outgrown / sample.conversations,
      .build_up_turns = static_cast<int>(std::ceil(*stats::percentile(sample.earlier_turns, built_up_share))),
      .build_up_think_s = *stats::percentile(sample.earlier_think_s, built_up_share)};
  if (sample.outgrown > 0 || spec.recorded_turns)
    means.lengths = {sample.input_tokens / turns_sent, sample.output_tokens / turns_sent};
  if (!spec.own_prompts().empty()) means.lengths.input_tokens.reset();
  if (spec.recorded_turns) {
    means.turns = turns_sent / sample.conversations;
    means.think_s = sample.think_s / std::max(1.0, turns_sent - sample.conversations);
  }
  if (load.concurrency && !load.rate) means.build_up_think_s += means.think_s;  // its clients start staggered
  return means;
}

}  // namespace tokwatt::workload
