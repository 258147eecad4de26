#include "calibrate/observations.hpp"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <set>

#include "analysis/conditions.hpp"
#include "analysis/quick.hpp"
#include "analysis/run.hpp"
#include "base/format.hpp"
#include "calibrate/bench_results.hpp"
#include "calibrate/level_workload.hpp"
#include "calibrate/measured_table.hpp"
#include "planner/fit/own_observation.hpp"
#include "recording/segments.hpp"

namespace tokwatt::calibrate {
namespace {

using analysis::LevelResult;
using planner::Observation;
using planner::Quantity;

/// Why the level's speed is not that of its load, as the planner understands the load.
std::optional<std::string> why_unusable(const LevelResult& level, const ServedDeployment& served) {
  const auto fault = analysis::failure_that(analysis::Spoils::speed_and_power, level);
  return fault ? fault : why_not_modelled(level, served);
}

/// Sums over the requests that were served from end to end under the level's load: those in the drain had it easier.
struct UnderLoad {
  double requests = 0;
  double tokens = 0;
  double to_first_s = 0;
  double after_first_s = 0;
  int fewest_tokens = INT_MAX;
  int most_tokens = 0;
};

UnderLoad under_load(const LevelData& data, const LevelResult& level) {
  const Span span{level.windows.front().span.from_s, level.windows.back().span.to_s};
  UnderLoad sums;
  for (const tokwatt::Request& request : data.requests) {
    const std::optional<double> last_s = request.last_token_s ? request.last_token_s : request.done_s;
    const int tokens = output_tokens(request);
    if (request.outcome != Outcome::ok || !span.holds(request.due_s) || !request.first_token_s || !last_s ||
        *last_s > span.to_s || tokens < 1)
      continue;
    sums.requests += 1;
    sums.tokens += tokens;
    sums.fewest_tokens = std::min(sums.fewest_tokens, tokens);
    sums.most_tokens = std::max(sums.most_tokens, tokens);
    sums.to_first_s += *request.first_token_s - request.due_s;
    sums.after_first_s += *last_s - *request.first_token_s;
  }
  return sums;
}

void add_speeds(Observation& row, const LevelResult& level, const UnderLoad& sums) {
  const planner::MeanLoad& workload = row.workload;
  const double ttft_s = sums.to_first_s / sums.requests;
  const double tpot_s = sums.tokens > sums.requests ? sums.after_first_s / (sums.tokens - sums.requests) : 0;
  add_latencies(row, ttft_s * 1e3, tpot_s * 1e3, workload.turns > 1 || sums.most_tokens > 1.2 * sums.fewest_tokens);
  if (!workload.rate && level.service.latency.itl) add_median_gap(row, level.service.latency.itl->p50.value);
}

void observe_run(Observed& observed, const std::string& source, const planner::Question& flags) {
  const auto recording = recording::open_recording(source);
  const analysis::RunResult result = analysis::analyze_recording(*recording);
  ServedDeployments deployments(result.info, flags, Spelling::flags);
  for (const LevelResult& level : result.levels) deployments.of(level.level);
  std::ranges::copy(deployments.warnings(), std::back_inserter(observed.warnings));
  observed.simulated = observed.simulated || result.info.simulated;
  std::set<std::string> idle_added;
  for (const LevelResult& level : result.levels) {
    const ServedDeployment& served = deployments.of(level.level);
    const planner::Deployment& deployment = served.deployment;
    const std::string server = recording::segment_for(result.info, level.level).server_name;
    const auto warn = [&](const char* code, const std::string& what) {
      observed.warnings.push_back(
          {code, formatted("{}, {}: {}.", printable(source), analysis::level_name(level.level), what)});
    };
    const std::optional<planner::MeanLoad> workload = workload_of_level(level, served);
    const UnderLoad sums = workload ? under_load(recording->read(level.level), level) : UnderLoad{};
    if (const auto reason = why_unusable(level, served); reason || sums.requests == 0) {
      warn("level_left_out", "left out, because " + reason.value_or("no request began and ended inside its windows"));
      continue;
    }
    if (const auto reason = cache_mismatch(level, planner::serve(deployment, served.constants.values, *workload))) {
      warn("level_left_out", "left out, because " + *reason);
      continue;
    }
    if (input_len_assumed(level, served.request)) {
      warn("input_len_assumed",
           formatted("the prompts' length was not recorded, so {:.0f} tokens are assumed; --input-len says otherwise",
                     workload->input_len));
    }
    const std::string name = (server.empty() ? "" : printable(server, 40) + ", ") + planner::load_name(*workload);
    Observation row = planner::observation_of(name, source, deployment, *workload);
    // Power and latency answer to the requests that came, which in a short window are not quite those offered.
    if (workload->rate)
      row.workload.rate = level.service.output_tokens_per_s->value / workload->output_len / workload->turns;
    add_speeds(row, level, sums);
    if (level.energy && analysis::is_projected(level.level)) {
      warn("power_left_out",
           "its power is left out, since --quick does not wait for thermal equilibrium and its "
           "J/token is projected");
    } else if (const std::optional<double> power_w = trusted_power_w(level, deployment)) {
      add_measured(row, Quantity::power, *power_w, 1);
      if (level.energy->j_per_token) add_measured(row, Quantity::j_per_token, level.energy->j_per_token->value, 0);
      if (level.energy->idle_power_w && idle_added.insert(server).second)
        add_measured(row, Quantity::idle_power, *level.energy->idle_power_w, 1);
    } else if (level.energy) {
      warn("power_left_out",
           formatted("its power is left out, since it is not a sound reading of the deployment's {} GPUs",
                     deployment.hardware.gpus()));
    }
    observed.add(std::move(row));
  }
}

bool is_table(const std::string& source) {
  const std::string extension = lower_case(std::filesystem::path(source).extension().string());
  return extension == ".csv" || extension == ".tsv";
}

}  // namespace

void Observed::add(Observation row) {
  constexpr std::size_t most_levels = 500;
  if (rows.size() == most_levels)
    throw InputError(formatted("one calibration takes at most {} levels. Pass fewer.", most_levels));
  const auto leave_out = [&](const char* code, const char* what, const std::string& reason) {
    warnings.push_back(
        {code, formatted("{}, {}: {} left out, because {}.", printable(row.source), row.name, what, reason)});
  };
  if (const auto reason = planner::impossible_speed(row)) return leave_out("level_left_out", "it is", *reason);
  if (const auto reason = planner::impossible_power(row)) {
    leave_out("power_left_out", "its power is", *reason);
    for (const Quantity quantity : {Quantity::power, Quantity::idle_power, Quantity::j_per_token})
      row.measured[quantity] = row.weight[quantity] = std::nullopt;
  }
  if (row.weight.any()) rows.push_back(std::move(row));
}

void observe(Observed& observed, const std::string& source, const planner::Question& flags) {
  try {
    if (!std::filesystem::is_regular_file(source) || source.ends_with(".sqlite")) {
      observe_run(observed, source, flags);
    } else if (is_table(source)) {
      observe_table(observed, source, flags);
    } else {
      observe_bench_results(observed, source, flags);
    }
  } catch (const MissingValue&) {
    throw;
  } catch (const InputError& error) {
    const std::string_view cause = error.what();
    if (cause.find(source) != std::string_view::npos) throw;
    throw InputError(formatted("{}: {}", printable(source), cause));
  }
}

}  // namespace tokwatt::calibrate
