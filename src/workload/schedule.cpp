#include "workload/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tokwatt::workload {
namespace {

enum ScheduleStream : std::uint64_t { gap_stream, order_stream, first_request_stream };

constexpr std::int64_t ids_in_a_turn = std::int64_t{1} << 40;
constexpr double rough_token_s = 0.02;

template <typename Item, typename Value>
double mean_over(const std::vector<Item>& items, Value value) {
  double sum = 0;
  for (const Item& item : items) sum += value(item);
  return sum / static_cast<double>(items.size());
}

}  // namespace

MeanLengths mean_lengths(const Spec& spec, const LevelLoad& load) {
  std::optional<double> input = spec.input.mean();
  double output = spec.output.mean();
  if (!spec.trace.empty()) {
    input = mean_over(spec.trace, [](const TraceEntry& entry) { return entry.input_tokens; });
    output = mean_over(spec.trace, [](const TraceEntry& entry) { return entry.output_tokens; });
  }
  if (load.input_tokens) input = *load.input_tokens;
  for (int prefix = 0; prefix < spec.prefix_count && spec.prefix_lengths; ++prefix)
    *input += static_cast<double>(spec.tokens_of_prefix(prefix)) / spec.prefix_count;
  *input += (spec.prefix_lengths ? 0 : spec.prefix_tokens) + (spec.context ? spec.context->mean() : 0);
  *input += spec.image_tokens;
  if (!spec.own_prompts().empty()) input.reset();
  if (!spec.dataset.empty()) {
    output = mean_over(spec.dataset, [&](const DatasetPrompt& prompt) {
      return prompt.output_tokens ? *prompt.output_tokens : output;
    });
  }
  if (load.output_tokens) output = *load.output_tokens;
  return {input, output};
}

Schedule::Schedule(const Spec& spec, const LevelLoad& load, Share share)
    : spec_(&spec),
      load_(load),
      share_(share),
      seed_(stats::mix_seed(spec.seed, spec.verbatim ? load.step : load.shared_draws.value_or(load.step))),
      gaps_(stats::mix_seed(seed_, gap_stream)),
      dataset_order_(spec.dataset.size()),
      traced_(spec.trace),
      count_(load.request_count.value_or(INT64_MAX)) {
  std::iota(dataset_order_.begin(), dataset_order_.end(), 0);
  stats::Random(stats::mix_seed(seed_, order_stream)).shuffle(dataset_order_);
  if (replays()) count_ = std::min<std::int64_t>(count_, std::ssize(traced_.turns));
  if (slots() == 0) count_ = 0;
}

std::optional<int> Schedule::slots() const {
  if (!load_.concurrency) return std::nullopt;
  return (*load_.concurrency + share_.count - 1 - share_.index) / share_.count;
}

std::optional<PlannedRequest> Schedule::next() {
  while (next_id_ < count_) {
    const std::int64_t id = next_id_++;
    advance_clock(id);
    // Requests go round the slots and slots go round the generators, so a generator with more slots gets more.
    const std::int64_t slot = load_.concurrency ? id % *load_.concurrency : id;
    if (slot % share_.count == share_.index) return plan(id);
  }
  return std::nullopt;
}

void Schedule::advance_clock(std::int64_t id) {
  if (replays()) {
    elapsed_s_ = spec_->trace[traced_.first_entries[id]].time_s / spec_->trace_speed;
  } else if (load_.rate && spec_->burstiness) {
    elapsed_s_ += gaps_.gamma(*spec_->burstiness, 1 / *spec_->burstiness) / *load_.rate;
  } else if (load_.rate) {
    elapsed_s_ = static_cast<double>(id) / *load_.rate;
  }
}

PlannedRequest Schedule::plan(std::int64_t id) const {
  const Spec& spec = *spec_;
  stats::Random random = random_for(id);
  PlannedRequest request{.id = id,
                         .level = load_.level,
                         .due_s = load_.start_s + elapsed_s_,
                         .input_tokens = spec.input.quantile(random.uniform()),
                         .output_tokens = spec.output.quantile(random.uniform()),
                         .prefix = static_cast<int>(random.below(spec.prefix_count)),
                         .conversation = id};
  int own_turns = 1;
  if (!spec.trace.empty()) {
    const std::size_t conversation = id % traced_.turns.size();
    take_entry(request, traced_.first_entries[conversation]);
    request.input_tokens = request.entry->input_tokens;
    request.pass = id / std::ssize(traced_.turns);
    own_turns = traced_.turns[conversation];
  }
  request.new_tokens = load_.input_tokens.value_or(*request.input_tokens);
  if (!spec.dataset.empty()) {
    request.prompt = request.opening = &spec.dataset[dataset_order_[id % dataset_order_.size()]];
    request.output_tokens = request.prompt->output_tokens.value_or(request.output_tokens);
    own_turns += static_cast<int>(request.opening->later_turns.size());
  }
  if (request.prompt != nullptr) request.new_tokens = 0;
  request.output_tokens = answer_tokens(request.output_tokens, random);
  request.turns = spec.turns.quantile(random.uniform());
  if (spec.recorded_turns) request.turns = std::min(request.turns, own_turns);
  if (spec.context) request.new_tokens += spec.context->quantile(random.uniform());
  request.input_tokens = spec.tokens_of_prefix(request.prefix) + request.new_tokens + spec.image_tokens;
  if (request.prompt != nullptr) {
    request.context_tokens = request.new_tokens;
    request.input_tokens.reset();
  }
  if (closed_loop() && id < *load_.concurrency && !load_.request_count) stagger(request, random);
  return request;
}

void Schedule::take_entry(PlannedRequest& request, int place) const {
  request.entry = &spec_->trace[place];
  request.prompt = request.entry->prompt ? &spec_->trace_prompts[*request.entry->prompt] : nullptr;
  request.output_tokens = request.entry->output_tokens;
}

/// Moves `request` on to the turn that the file has next. What the file does not say stays as it was drawn.
void Schedule::take_recorded_turn(PlannedRequest& request) const {
  if (const TraceEntry* earlier = request.entry) {
    take_entry(request, traced_.next_entries[earlier - spec_->trace.data()]);
    const TraceEntry& entry = *request.entry;
    request.new_tokens = entry.input_tokens;
    request.due_s = replays() ? load_.start_s + entry.time_s / spec_->trace_speed
                              : request.due_s + (entry.time_s - earlier->time_s) / spec_->trace_speed;
    if (entry.think_s) request.think_s = *entry.think_s / spec_->trace_speed;
  } else {
    request.prompt = &request.opening->later_turns[request.turn - 1];
    request.output_tokens = request.prompt->output_tokens.value_or(request.output_tokens);
    request.think_s = request.prompt->think_s.value_or(request.think_s);
  }
  if (request.prompt != nullptr)
    request.new_tokens = static_cast<int>(request.prompt->bytes() / spec_->bytes_per_token);
}

/// Clients that start together would reach each turn together, for ever. So a client's first conversation has only as
/// many turns as one that is met at a random moment has left.
void Schedule::stagger(PlannedRequest& request, stats::Random& random) const {
  const Lengths& turns = spec_->turns;
  if (turns.high() == 1) return;
  const double think_s = spec_->think.mean_s();
  const double share = (static_cast<double>(request.id) + 0.5) / *load_.concurrency;
  request.think_s = random.uniform() * think_s;
  if (spec_->recorded_turns) {
    request.turns = static_cast<int>(std::ceil(share * request.turns));
    return;
  }
  const double turn_s = spec_->output.mean() * rough_token_s;
  // It is met in a turn or in the thinking before one, and there is no thinking before a first turn.
  const auto seconds_with = [&](int left) {
    return turns.share_above(left - 1) * turn_s + turns.share_above(left) * think_s;
  };
  const double whole_s = turns.mean() * (turn_s + think_s) - think_s;
  double place_s = whole_s * share;
  for (request.turns = 1; request.turns < turns.high() && place_s > seconds_with(request.turns); ++request.turns)
    place_s -= seconds_with(request.turns);
}

std::optional<PlannedRequest> Schedule::following(const PlannedRequest& previous) const {
  if (previous.turn + 1 >= previous.turns) return std::nullopt;
  PlannedRequest request = previous;
  request.id += ids_in_a_turn;
  ++request.turn;
  stats::Random random = random_for(request.id);
  request.new_tokens = load_.input_tokens.value_or(spec_->input.quantile(random.uniform()));
  request.output_tokens = answer_tokens(spec_->output.quantile(random.uniform()), random);
  request.think_s = spec_->think.quantile_s(random.uniform());
  request.prompt = nullptr;
  if (spec_->recorded_turns) take_recorded_turn(request);
  if (request.holds_history()) {
    request.input_tokens = spec_->tokens_of_prefix(request.prefix) + request.context_tokens;
  } else if (request.input_tokens) {
    *request.input_tokens += previous.output_tokens;
  } else {
    return request;
  }
  *request.input_tokens += request.new_tokens + spec_->image_tokens;
  if (*request.input_tokens + request.output_tokens > spec_->max_tokens.value_or(8 * max_length_tokens))
    return std::nullopt;
  if (request.prompt != nullptr) request.input_tokens.reset();  // it was only an estimate
  return request;
}

stats::Random Schedule::random_for(std::int64_t id) const {
  return stats::Random(stats::mix_seed(seed_, first_request_stream + id));
}

int Schedule::answer_tokens(int drawn, stats::Random& random) const {
  return load_.output_tokens ? *load_.output_tokens + random.between(-load_.output_spread, load_.output_spread) : drawn;
}

}  // namespace tokwatt::workload
