#include "run/workload_file.hpp"

#include <algorithm>
#include <istream>
#include <map>

#include "base/format.hpp"
#include "base/json.hpp"
#include "recording/text_file.hpp"
#include "run/sha256.hpp"

namespace tokwatt::run {
namespace {

using workload::DatasetPrompt;

replay::Options reading_options(const RunPatch& patch, const load::Workload& workload) {
  replay::Options options{.api = workload.api,
                          .first_question_only = patch.dataset_name == "sharegpt" && !patch.turns,
                          .output_tokens = workload.spec.output.low,
                          .block_tokens = patch.trace_block_tokens,
                          .longest_pause_s = patch.think_time ? 0 : patch.trace_max_pause_s};
  const Json extra_body = parse_json(workload.extra_body_json, "--extra-body");
  for (const auto& member : extra_body.items()) options.fields_set.push_back(member.key());
  const std::map<std::string, double> units_s = {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}};
  if (patch.trace_time_unit) options.time_unit_s = units_s.at(*patch.trace_time_unit);
  if (patch.trace_lengths) options.lengths_hold_history = patch.trace_lengths == "whole";
  return options;
}

/// Lets the flags outrank the file, in this turn and those after it.
void apply_flags(DatasetPrompt& turn, const WorkloadFile& file, const load::Workload& workload) {
  if (workload.images.count > 0 && !turn.json.empty()) {
    throw InputError(
        formatted("--images adds to plain prompts, but {} has lists of messages or images of its own. "
                  "Name the images in the file.",
                  printable(file.path)));
  }
  if (file.lengths_replaced) {
    turn.output_tokens.reset();
    turn.answer_bytes = 0;
  }
  if (file.pauses_replaced) turn.think_s.reset();
  for (DatasetPrompt& later : turn.later_turns) apply_flags(later, file, workload);
}

int most_recorded_turns(const workload::Spec& spec) {
  if (!spec.trace.empty()) return std::ranges::max(workload::TraceConversations(spec.trace).turns);
  std::size_t later = 0;
  for (const DatasetPrompt& opening : spec.dataset) later = std::max(later, opening.later_turns.size());
  return 1 + static_cast<int>(later);
}

/// Chained, so that a large file is never copied whole.
void add_to_hash(std::string& hash, const DatasetPrompt& turn) {
  hash = sha256_hex(formatted("{} {} {} {} {} {}\n{}\n{}\n{}", hash, turn.output_tokens.value_or(0), turn.answer_bytes,
                              turn.think_s.value_or(-1), turn.holds_history, turn.later_turns.size(), turn.text,
                              turn.json, turn.fields));
  for (const DatasetPrompt& later : turn.later_turns) add_to_hash(hash, later);
}

}  // namespace

std::optional<WorkloadFile> file_from(const RunPatch& patch, const load::Workload& workload) {
  const std::string name = patch.dataset_name.value_or(patch.dataset_path ? "custom" : "random");
  if (name != "random" && name != "sharegpt" && name != "custom" && name != "burstgpt") {
    throw InputError(
        formatted("--dataset-name takes random, sharegpt, custom or burstgpt, not '{}'.", printable(name)));
  }
  if ((name == "random") == patch.dataset_path.has_value()) {
    throw InputError(formatted("--dataset-name {} {} --dataset-path.", name, name == "random" ? "takes no" : "needs"));
  }
  if (patch.dataset_path && patch.trace_path) throw InputError("--dataset-path and --trace cannot be used together.");
  const bool timed = patch.trace_path || name == "burstgpt";
  if (!timed && (patch.trace_time_unit || patch.trace_block_tokens || patch.trace_lengths || patch.trace_max_pause_s))
    throw InputError("--trace-time-unit, --trace-block-size, --trace-lengths and --trace-max-pause need --trace.");
  if (timed && (patch.turns || patch.context_len))
    throw InputError("--turns and --context-len cannot be used with --trace, which sets the prompts.");
  const std::optional<std::string> path = patch.trace_path ? patch.trace_path : patch.dataset_path;
  if (!path) return std::nullopt;
  if (patch.input_len)
    throw InputError(formatted("--input-len cannot be used with {}, which sets the prompts.", printable(*path)));
  if (timed && patch.output_len && workload.spec.output.high() != workload.spec.output.low)
    throw InputError("with a trace, --output-len takes a plain number.");
  replay::Options options = reading_options(patch, workload);
  return WorkloadFile{*path,
                      timed,
                      patch.output_len.has_value(),
                      patch.think_time.has_value(),
                      patch.turns.has_value(),
                      std::move(options)};
}

void read_file_into(load::Workload& workload, const WorkloadFile& file, std::vector<Warning>& warnings) {
  replay::Contents contents =
      file.timed ? replay::read_trace_at(file.path, file.options)
                 : replay::read_dataset(*recording::open_text_file(file.path), file.path, file.options);
  for (DatasetPrompt& prompt : contents.prompts) apply_flags(prompt, file, workload);
  workload::Spec& spec = workload.spec;
  for (workload::TraceEntry& entry : contents.trace) {
    if (file.lengths_replaced) entry.output_tokens = spec.output.low;
    if (file.pauses_replaced) entry.think_s.reset();
  }
  (file.timed ? spec.trace_prompts : spec.dataset) = std::move(contents.prompts);
  spec.trace = std::move(contents.trace);
  const int turns = most_recorded_turns(spec);
  spec.recorded_turns = turns > 1;
  if (!file.turns_limited) spec.turns = workload::Lengths::fixed(turns);
  workload.some_answers_end_early = contents.some_answers_end_early;
  workload.logged_models = std::move(contents.models);
  std::ranges::move(contents.warnings, std::back_inserter(warnings));
  if (spec.recorded_turns || spec.turns.high() == 1) return;
  warnings.push_back(
      {"turns_made_up", formatted("{} holds no conversation, so each turn after its prompt is {} made-up "
                                  "tokens.",
                                  printable(file.path), spec.input.low)});
}

std::string hash_of_requests(const workload::Spec& spec) {
  std::string hash;
  for (const DatasetPrompt& prompt : spec.own_prompts()) add_to_hash(hash, prompt);
  for (const workload::TraceEntry& entry : spec.trace) {
    hash +=
        formatted(" {} {} {} {} {} {} {} {}", entry.time_s, entry.input_tokens, entry.output_tokens, entry.block_tokens,
                  entry.parent.value_or(-1), entry.think_s.value_or(-1), entry.holds_history, entry.branches);
    for (const std::int64_t block : entry.blocks) hash += formatted(" {}", block);
    hash = sha256_hex(hash);
  }
  return hash;
}

}  // namespace tokwatt::run
