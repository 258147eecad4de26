#include "planner/serving/script.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "workload/schedule.hpp"

namespace tokwatt::planner {
namespace {

constexpr std::size_t most_traced_requests = 50'000;

workload::Spec plain_spec(const MeanLoad& load) {
  const auto whole = [](double tokens) { return std::max(static_cast<int>(std::lround(tokens)), 1); };
  const int output = whole(load.output_len);
  const int spread = std::min(static_cast<int>(load.spread * output), output - 1);
  return {.input = workload::Lengths::fixed(whole(load.input_len)),
          .output = workload::Lengths::uniform(output - spread, output + spread)};
}

/// Numbers shared texts in the order in which they are met.
class TextIndex {
 public:
  explicit TextIndex(Script& script) : script_(&script) {}

  /// Returns the tokens that had been met before. A text that a prompt repeats is its own from then on.
  int add(std::int64_t key, int tokens) {
    const auto [place, fresh] = ids_.try_emplace(key, script_->distinct_texts);
    if (fresh) last_users_.emplace_back();
    const std::size_t user = script_->conversations.size() + 1;
    if (std::exchange(last_users_[place->second], user) == user) return 0;
    script_->texts.push_back({place->second, tokens});
    if (!fresh) return tokens;
    ++script_->distinct_texts;
    script_->distinct_text_tokens += tokens;
    return 0;
  }

  int add_all(const workload::Spec& spec, const workload::PlannedRequest& request, int input_tokens) {
    int known = 0;
    if (const int prefix = spec.tokens_of_prefix(request.prefix); prefix > 0 && prefix <= input_tokens) {
      known += add(-1 - request.prefix, prefix);
      input_tokens -= prefix;
    }
    if (request.entry == nullptr) return known;
    for (const std::int64_t block : request.entry->blocks) {
      input_tokens -= request.entry->block_tokens;
      if (input_tokens < 0) break;
      known += add(block, request.entry->block_tokens);
    }
    return known;
  }

 private:
  Script* script_;
  std::map<std::int64_t, int> ids_;
  std::vector<std::size_t> last_users_;
};

}  // namespace

Script::Script(const MeanLoad& workload, int max_tokens, int wanted_turns) {
  const workload::Spec plain = workload.spec ? workload::Spec() : plain_spec(workload);
  const workload::Spec& spec = workload.spec ? *workload.spec : plain;
  traced = !spec.trace.empty();
  burstiness = spec.burstiness.value_or(1);
  workload::Schedule schedule(spec, traced ? workload::LevelLoad{} : workload::LevelLoad{.rate = 1}, {});
  TextIndex index(*this);
  const std::size_t wanted = traced ? most_traced_requests : wanted_turns;
  for (auto request = schedule.next(); request && turns.size() < wanted; request = schedule.next()) {
    Conversation conversation{.first_turn = static_cast<int>(turns.size()),
                              .first_text = static_cast<int>(texts.size()),
                              .start = request->due_s};
    bool cut = false;
    int least_input = 1;  // a later turn begins with the shared texts too
    double due_s = request->due_s;
    for (int known = 0; request; request = schedule.following(*request)) {
      const int tokens = *request->input_tokens + request->output_tokens;
      longest_tokens = std::max(longest_tokens, tokens);
      cut = cut || tokens > max_tokens;
      if (cut && request->turn > 0) break;
      const int output = std::min(request->output_tokens, max_tokens - 1);
      const int input = std::max(std::min(*request->input_tokens, max_tokens - output), least_input);
      if (request->turn == 0) {
        known = index.add_all(spec, *request, input);
        for (const SharedText& text : std::span(texts).subspan(conversation.first_text)) least_input += text.tokens;
        least_input = std::min(least_input, input);
      }
      // A trace that gives no pauses gives times, and the next turn goes no sooner.
      const double pause_s = request->think_s > 0 ? request->think_s : request->due_s - due_s;
      turns.push_back({static_cast<int>(conversations.size()), input, output, std::max(pause_s, 0.0)});
      due_s = request->due_s;
      new_tokens += std::max(input - known, 0);
      known = input + output;
    }
    conversation.end_turn = static_cast<int>(turns.size());
    conversation.end_text = static_cast<int>(texts.size());
    conversations.push_back(conversation);
    cut_share += cut ? 1 : 0;
  }

  const auto count = static_cast<double>(conversations.size());
  const double first_s = conversations.front().start;
  const double gap_s = (conversations.back().start - first_s) / std::max(count - 1, 1.0);
  for (Conversation& conversation : conversations)
    conversation.start = gap_s > 0 ? (conversation.start - first_s) / gap_s : 0;
  for (const Turn& turn : turns) {
    input_tokens += turn.input_tokens;
    output_tokens += turn.output_tokens;
    think_s += turn.think_s;
    for (const SharedText& text : texts_of(turn)) shared_tokens += text.tokens;
    lengths_vary = lengths_vary || turn.input_tokens != turns.front().input_tokens ||
                   turn.output_tokens != turns.front().output_tokens;
  }
  const auto turn_count = static_cast<double>(turns.size());
  for (double* sum : {&input_tokens, &output_tokens, &think_s, &shared_tokens, &new_tokens}) *sum /= turn_count;
  cut_share /= count;
  // Where nothing is cut short the true means are known, and they keep totals free of the sample's luck.
  const bool whole = cut_share == 0 && !traced;
  mean_turns = whole ? spec.turns.mean() : turn_count / count;
  if (whole) output_tokens = spec.output.mean();
}

std::span<const SharedText> Script::texts_of(const Turn& turn) const {
  const Conversation& conversation = conversations[turn.conversation];
  return std::span(texts).subspan(conversation.first_text, conversation.end_text - conversation.first_text);
}

double Script::start_of(std::int64_t conversation) const {
  const auto place = conversation % static_cast<std::int64_t>(conversations.size());
  return static_cast<double>(conversation - place) + conversations[place].start;
}

}  // namespace tokwatt::planner
