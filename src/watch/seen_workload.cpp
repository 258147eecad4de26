#include "watch/seen_workload.hpp"

#include <cmath>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "base/values.hpp"
#include "workload/lengths.hpp"

namespace tokwatt::watch {
namespace {

constexpr int workload_format = 1;
constexpr double longest_share = 0.995;
constexpr double least_spread = 0.02;

/// The spread of a histogram, with each bucket's requests at its geometric middle.
struct Spread {
  double cov = 0;
  double longest = 0;  ///< the edge that nearly all stay within
};

std::optional<Spread> spread_of(const std::map<double, double>& up_to) {
  if (up_to.empty() || up_to.rbegin()->second <= 0) return std::nullopt;
  const double all = up_to.rbegin()->second;
  Spread spread;
  double low = 1;
  double below = 0;
  double mean = 0;
  double squares = 0;
  for (const auto& [edge, count] : up_to) {
    const double high = std::isfinite(edge) ? std::max(edge, low) : 2 * low;
    const double share = std::max(0.0, count - below) / all;
    mean += share * std::sqrt(low * high);
    squares += share * low * high;
    if (below < longest_share * all) spread.longest = high;
    low = high;
    below = std::max(below, count);
  }
  spread.cov = std::sqrt(std::max(0.0, squares / (mean * mean) - 1));
  return spread;
}

/// A lognormal with the histogram's spread, whose mean is the counters' exact one. `scale` shrinks the whole of it.
std::string distribution_of(double mean, const std::optional<Spread>& spread, double scale) {
  mean = std::clamp<double>(mean * scale, 1, workload::max_length_tokens);
  if (!spread || spread->cov < least_spread || mean < 2) return formatted("{:.0f}", mean);
  const double longest =
      std::min<double>(std::ceil(std::max(spread->longest * scale, 1.5 * mean)), workload::max_length_tokens);
  std::string text;
  double asked = mean;
  // Cutting the tail off lowers the mean, so the one that is asked for is raised until it comes out right.
  for (int round = 0; round < 8; ++round) {
    text = formatted("lognormal:{:.1f}:{:.2f}:{:.0f}", asked, asked * spread->cov, longest);
    asked = std::clamp(asked * mean / workload::parse_lengths(text, "a length").mean(), 1.0, longest);
  }
  return text;
}

std::string checked_lengths(const std::string& name, const std::string& text) {
  workload::parse_lengths(text, name);
  return text;
}

}  // namespace

SeenWorkload workload_seen(const Watched& watched, std::vector<Warning>& warnings) {
  const Totals& totals = watched.ledger.totals();
  const Work& work = totals.work;
  if (work.requests < 1)
    throw MissingValue(
        "missing: the workload (no request ended in the counted time, or the server counts none, as llama.cpp)");
  const std::optional<Spread> input = spread_of(watched.ledger.lengths().input);
  const std::optional<Spread> output = spread_of(watched.ledger.lengths().output);
  if (!input || !output) {
    warnings.push_back(
        {"lengths_without_spread", "The server gives no histogram of lengths, so the workload has only their means."});
  }
  const double rate = work.requests / totals.seconds;
  const double mean_input = work.input_tokens / work.requests;
  const double mean_output = work.output_tokens / work.requests;
  const double prefix = std::floor(mean_input * work.cached_share().value_or(0));
  return {.rate = rate,
          .peak_rate = std::max(rate, watched.ledger.peak_requests_per_s().value_or(0)),
          .input_len = distribution_of(mean_input, input, prefix > 0 ? 1 - prefix / mean_input : 1),
          .output_len = distribution_of(mean_output, output, 1),
          .prefix_len = static_cast<int>(prefix),
          .mean_input_len = mean_input,
          .mean_output_len = mean_output,
          .cached_share = work.cached_share(),
          .simulated = watched.simulated};
}

void save_workload(const std::filesystem::path& file, const SeenWorkload& workload) {
  write_file(file, json_text({{"tokwatt_workload", workload_format},
                              {"simulated", workload.simulated},
                              {"rate", workload.rate},
                              {"peak_rate", workload.peak_rate},
                              {"input_len", workload.input_len},
                              {"output_len", workload.output_len},
                              {"prefix_len", workload.prefix_len},
                              {"mean_input_len", workload.mean_input_len},
                              {"mean_output_len", workload.mean_output_len},
                              {"cached_share", workload.cached_share}}) +
                       "\n");
}

SeenWorkload read_workload(const std::filesystem::path& file) {
  const Json json = parse_json(read_file(file, mebibyte), file.string());
  const JsonSource source{file.string(), &json};
  const JsonNode root = JsonNode::root_of(source);
  if (root["tokwatt_workload"].number() != workload_format)
    root["tokwatt_workload"].refuse("this is no workload that this version's `watch --save-workload` writes.");
  StrictObject fields(root);
  for (const char* name : {"tokwatt_workload", "mean_input_len", "mean_output_len", "cached_share"}) fields[name];
  constexpr Range rates{1e-9, 1e6};
  SeenWorkload workload{.rate = fields["rate"].as(number_for, rates)};
  workload.peak_rate = workload.rate;
  workload.input_len = fields["input_len"].as(checked_lengths);
  workload.output_len = fields["output_len"].as(checked_lengths);
  fields.read("peak_rate", workload.peak_rate, number_for, rates);
  fields.read("prefix_len", workload.prefix_len, whole_number_for, Range{0, workload::max_length_tokens});
  fields.read("simulated", workload.simulated, switch_for);
  fields.refuse_other_keys();
  return workload;
}

}  // namespace tokwatt::watch
