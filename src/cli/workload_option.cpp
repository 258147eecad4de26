#include "cli/workload_option.hpp"

#include "base/format.hpp"

namespace tokwatt::cli {

void WorkloadOption::add_to(Command& command) {
  command.group("Workload")
      .option("--workload", file_, "The rate, lengths and cached share that `watch --save-workload` saw");
}

const watch::SeenWorkload& WorkloadOption::contents() const {
  if (!contents_) contents_ = watch::read_workload(*file_);
  return *contents_;
}

void WorkloadOption::fill(run::RunPatch& patch) const {
  if (!file_) return;
  if (patch.dataset_path || patch.trace_path || patch.probe || patch.turns)
    throw InputError(
        "--workload sets the requests, and so do --dataset-path, --trace, --turns and --probe. Leave out one.");
  const watch::SeenWorkload& seen = contents();
  if (!patch.rates && !patch.concurrencies) patch.rates = formatted("{:.4g}", seen.rate);
  patch.input_len = patch.input_len.value_or(seen.input_len);
  patch.output_len = patch.output_len.value_or(seen.output_len);
  patch.prefix_len = patch.prefix_len.value_or(std::to_string(seen.prefix_len));
}

std::optional<double> WorkloadOption::peak_rate() const {
  return file_ ? std::optional(contents().peak_rate) : std::nullopt;
}

void WorkloadOption::fill(planner::Question& question, Rate rate) const {
  if (!file_) return;
  if (question.trace || question.turns)
    throw InputError("--workload sets the requests, and so do --trace and --turns. Leave out one.");
  const watch::SeenWorkload& seen = contents();
  if (!question.rate && !question.concurrency) question.rate = rate == Rate::peak ? seen.peak_rate : seen.rate;
  if (!question.input_len) set_field(question, "input_len", seen.input_len);
  if (!question.output_len) set_field(question, "output_len", seen.output_len);
  if (!question.prefix_len && seen.prefix_len > 0) question.prefix_len = seen.prefix_len;
}

}  // namespace tokwatt::cli
