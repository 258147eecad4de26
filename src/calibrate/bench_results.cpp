#include "calibrate/bench_results.hpp"

#include <cmath>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "calibrate/served_deployment.hpp"
#include "planner/fit/own_observation.hpp"
#include "recording/text_file.hpp"

namespace tokwatt::calibrate {
namespace {

std::optional<double> positive(const Json& result, const char* key) {
  const auto found = result.find(key);
  if (found == result.end() || !found->is_number() || !(found->get<double>() > 0)) return std::nullopt;
  return found->get<double>();
}

double required(const Json& result, const char* key) {
  if (const auto value = positive(result, key)) return *value;
  throw InputError(
      formatted("it has no positive \"{}\", so it is not a finished result of `vllm bench serve --save-result`.", key));
}

/// Appended results follow one another with no comma, each beginning a line.
std::vector<Json> results_in(std::string text, const std::string& path) {
  // Python writes these bare, which JSON does not allow. Inside a generated text the change does no harm.
  for (const std::string_view word : {": NaN", ": Infinity"}) {
    for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
      text.replace(at, word.size(), formatted("{:<{}}", ":null", word.size()));
    }
  }
  std::vector<Json> results;
  for (std::size_t start = 0; start != std::string::npos;) {
    const std::size_t end = text.find("\n{", text.find('{', start));
    const Json parsed = parse_json(std::string_view(text).substr(start, end - start), printable(path));
    if (!parsed.is_object()) throw InputError("it is not a result of `vllm bench serve --save-result`.");
    results.push_back(parsed);
    start = end;
  }
  return results;
}

planner::MeanLoad workload_of(const Json& result) {
  const double completed = required(result, "completed");
  planner::MeanLoad workload{.input_len = std::max(required(result, "total_input_tokens") / completed, 1.0),
                             .output_len = std::max(required(result, "total_output_tokens") / completed, 1.0)};
  const std::optional<double> rate = positive(result, "request_rate");  // "inf" when all are sent at once
  const std::optional<double> cap = positive(result, "max_concurrency");
  const double seconds_each =
      (required(result, "mean_ttft_ms") + (workload.output_len - 1) * positive(result, "mean_tpot_ms").value_or(0)) /
      1e3;
  if (rate && (!cap || *rate * seconds_each < 0.9 * *cap)) {
    workload.rate = rate;
    if (result.contains("burstiness") && positive(result, "burstiness") != 1.0) {
      const std::optional<double> shape = positive(result, "burstiness");
      workload =
          planner::workload_of(planner::Question{.rate = rate,
                                                 .input_len = static_cast<int>(std::lround(workload.input_len)),
                                                 .output_len = static_cast<int>(std::lround(workload.output_len)),
                                                 .burstiness = shape ? formatted("{}", *shape) : "inf"});
    }
    workload.cap = cap;
  } else {
    workload.concurrency = std::max(std::min(cap.value_or(completed), completed), 1.0);
    // Requests sent all at once are not replaced as they end, so fewer are open on average: Little's law says how many.
    if (const std::optional<double> duration_s = positive(result, "duration")) {
      const double mean_open = std::max(std::round(completed * seconds_each / *duration_s), 1.0);
      if (mean_open < 0.9 * workload.concurrency) workload.concurrency = mean_open;
    }
    workload.requests_per_client = completed / workload.concurrency;
  }
  return workload;
}

std::optional<std::string> why_unusable(const Json& result, const planner::MeanLoad& workload,
                                        const planner::Question& flags) {
  const double completed = required(result, "completed");
  if (completed < 0.99 * positive(result, "num_prompts").value_or(completed))
    return "more than 1 % of its requests failed";
  if (positive(result, "spec_decode_num_drafts") && flags.mtp.value_or(0) == 0)
    return "the server drafted tokens; if that was MTP, pass --mtp";
  // The run lasts one request longer than its arrivals do; much more than that, and a queue was growing.
  const double decoding_s = workload.output_len * positive(result, "mean_tpot_ms").value_or(0) / 1e3;
  if (workload.rate &&
      positive(result, "duration") > (1.1 + 2 / std::sqrt(completed)) * completed / *workload.rate + 2 * decoding_s) {
    return "the server did not keep up with its rate";
  }
  if (workload.rate && completed / *workload.rate < 3 * decoding_s)
    return "its arrivals ended before the batch had filled";
  return std::nullopt;
}

}  // namespace

void observe_bench_results(Observed& observed, const std::string& path, const planner::Question& flags) {
  for (const Json& result : results_in(recording::read_text(path, 512 * mebibyte), path)) {
    const planner::MeanLoad workload = workload_of(result);
    const std::string name = planner::load_name(workload);
    if (const auto reason = why_unusable(result, workload, flags)) {
      observed.warnings.push_back(
          {"level_left_out", formatted("{}, {}: left out, because {}.", printable(path), name, *reason)});
      continue;
    }
    const auto model = result.find("model_id");
    const Segment server{.model = model != result.end() && model->is_string() ? model->get<std::string>() : ""};
    planner::Observation row =
        planner::observation_of(name, path, served_deployment(server, flags, Spelling::flags).deployment, workload);
    // Only those that get a place at once wait in the opening burst.
    const double places = row.deployment.settings.max_num_seqs * row.deployment.layout.dp;
    row.workload.requests_per_client *= std::max(workload.concurrency / places, 1.0);
    add_latencies(row, required(result, "mean_ttft_ms"), positive(result, "mean_tpot_ms").value_or(0), false);
    if (!workload.rate) add_median_gap(row, positive(result, "median_itl_ms").value_or(0));
    observed.add(std::move(row));
  }
}

}  // namespace tokwatt::calibrate
