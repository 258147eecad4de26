#include "workload/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tokwatt::workload {
namespace {

enum ScheduleStream : std::uint64_t { gap_stream, order_stream, first_request_stream };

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
  *input += spec.prefix_tokens;
  if (!spec.dataset.empty()) {
    input.reset();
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
      seed_(stats::mix_seed(spec.seed, load.step)),
      gaps_(stats::mix_seed(seed_, gap_stream)),
      dataset_order_(spec.dataset.size()),
      count_(load.request_count.value_or(INT64_MAX)) {
  std::iota(dataset_order_.begin(), dataset_order_.end(), 0);
  stats::Random(stats::mix_seed(seed_, order_stream)).shuffle(dataset_order_);
  if (replays()) count_ = std::min(count_, static_cast<std::int64_t>(spec.trace.size()));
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
    elapsed_s_ = spec_->trace[id].time_s / spec_->trace_speed;
  } else if (load_.rate && spec_->burstiness) {
    elapsed_s_ += gaps_.gamma(*spec_->burstiness, 1 / *spec_->burstiness) / *load_.rate;
  } else if (load_.rate) {
    elapsed_s_ = static_cast<double>(id) / *load_.rate;
  }
}

PlannedRequest Schedule::plan(std::int64_t id) const {
  const Spec& spec = *spec_;
  stats::Random random(stats::mix_seed(seed_, first_request_stream + id));
  PlannedRequest request{.id = id,
                         .level = load_.level,
                         .due_s = load_.start_s + elapsed_s_,
                         .input_tokens = spec.input.quantile(random.uniform()),
                         .output_tokens = spec.output.quantile(random.uniform()),
                         .prefix = static_cast<int>(random.below(spec.prefix_count))};
  if (!spec.trace.empty()) {
    request.entry = &spec.trace[id % spec.trace.size()];
    request.input_tokens = request.entry->input_tokens;
    request.output_tokens = request.entry->output_tokens;
  }
  request.input_tokens = load_.input_tokens.value_or(*request.input_tokens) + spec.prefix_tokens;
  if (!spec.dataset.empty()) {
    request.prompt = &spec.dataset[dataset_order_[id % dataset_order_.size()]];
    request.input_tokens.reset();
    request.output_tokens = request.prompt->output_tokens.value_or(request.output_tokens);
  }
  if (load_.output_tokens) {
    request.output_tokens = *load_.output_tokens + random.between(-load_.output_spread, load_.output_spread);
  }
  return request;
}

}  // namespace tokwatt::workload
