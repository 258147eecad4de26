#include "planner/search/advice.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "planner/search/fleet.hpp"
#include "planner/search/formats.hpp"
#include "planner/search/power_flags.hpp"

namespace tokwatt::planner {
namespace {

void add_once(std::vector<Warning>& warnings, Warning warning) {
  const auto same = [&](const Warning& said) { return said.message == warning.message; };
  if (std::none_of(warnings.begin(), warnings.end(), same)) warnings.push_back(std::move(warning));
}

/// Why the GPU might do clearly better, were it named alone and so not held to the sizes of its presets.
std::optional<std::string> preset_handicap(const Option& option, const Space& space) {
  const Question& request = space.inputs().request;
  if (request.gpu || request.preset || request.box || option.gpu.find('+') != std::string::npos) return std::nullopt;
  int largest = 0;
  for (const CandidateServer& server : space.servers()) {
    if (server.hardware.gpu.id == option.gpu) largest = std::max(largest, server.layout.gpus());
  }
  if (option.gpus <= largest) return std::nullopt;
  Inputs alone{request, space.inputs().catalog, space.inputs().model};
  alone.request.gpu = option.gpu;
  std::vector<CandidateServer> larger = candidate_servers(alone);
  std::erase_if(larger, [&](const CandidateServer& server) { return server.layout.gpus() <= largest; });
  constexpr double clear_gain = 0.85;
  const std::optional<int> now = space.fewest_estimated(space.servers(), option);
  const std::optional<int> then = space.fewest_estimated(larger, option);
  if (!now || !then || *then > clear_gain * std::min(*now, option.gpus)) return std::nullopt;
  return formatted(
      "The catalog's presets have at most {} of this GPU in a server, and a larger one may need fewer. Try --gpu {}.",
      largest, printable(option.gpu));
}

void add_handicaps(Recommendation& result, const Space& space, const Misses& misses) {
  for (const Option& best : result.options) {
    if (!best.best) continue;
    std::vector<std::string> handicaps;
    for (const std::string& reason : misses.unjudged_under(best)) {
      handicaps.push_back("Some layouts that might take fewer GPUs were left out. " + reason);
      add_once(result.warnings, {"layouts_skipped", handicaps.back()});
    }
    if (const auto reason = preset_handicap(best, space)) handicaps.push_back(*reason);
    for (Option& option : result.options) {
      if (option.gpu == best.gpu) option.handicaps = handicaps;
    }
  }
}

void warn_of_pick(Recommendation& result, const Option& option, const Goal& goal) {
  const std::string name = formatted("{} x {}", option.gpus, printable(option.gpu));
  const auto warn = [&](const char* code, std::string message) {
    add_once(result.warnings, {code, std::move(message)});
  };
  if (option.evidence.support == Support::none) {
    warn("no_evidence", formatted("{}: {}", name, option.evidence.summary));
  }
  if (!option.departures.empty()) {
    warn("outside_calibration", formatted("{}: no measurement behind these constants has {}. `tokwatt measure --probe` "
                                          "and `tokwatt calibrate` fit them to your server.",
                                          name, printable(joined(option.departures, ", or "), 1000)));
  }
  if (option.max_rate_band && option.max_rate_band->low < (1 - goal.headroom) * *result.workload.rate) {
    warn("within_model_error", formatted("Little margin: if {} runs {:.0f} % slower than predicted, it misses the "
                                         "targets. One past measurement in ten was that slow, so measure it first.",
                                         name, 100 * (*option.slow_end - 1)));
  }
  if (option.rate_after_burst) {
    warn("capacity_fragile", formatted("{}: once a burst has filled the KV pools it serves only {:.3g} {}/s, so it may "
                                       "never catch up. More --headroom guards against that.",
                                       name, *option.rate_after_burst, result.workload.unit()));
  }
  if (option.lower_precision) {
    warn("lower_precision",
         "A lower precision than the checkpoint's may change the model's quality, which tokwatt does not predict. "
         "Evaluate it on your own tasks.");
  }
  if (goal.power_budget_w && option.facility->peak_w > *goal.power_budget_w) {
    warn("peak_over_budget", formatted("{}: the budget holds for the predicted mean. With every GPU at its limit the "
                                       "facility draws {}; --power-limit lowers that.",
                                       name, power_text(option.facility->peak_w)));
  }
  if (goal.asks_of_facility() && option.facility && !option.facility->counts_hosts) {
    warn("facility_gpus_only",
         formatted("The power rating of a node of {} is unknown, so its facility power counts only "
                   "the GPUs. Give the rest, for each GPU, with --host-power.",
                   printable(option.gpu)));
  }
}

void warn_of_unpriced(Recommendation& result) {
  std::vector<std::string> gpus;
  for (const Option& option : result.options) {
    if (option.best && !option.cost_per_hour) gpus.push_back(printable(option.gpu));
  }
  if (!result.picks.back() || gpus.empty()) return;
  result.warnings.push_back(
      {"unpriced", formatted("The least cost leaves out {}, for lack of a --price or of watts.", joined(gpus, ", "))});
}

std::vector<UntriedLever> untried_levers(const Space& space) {
  const Inputs& inputs = space.inputs();
  const Question& request = inputs.request;
  const catalog::Gpu& gpu = space.servers().front().hardware.gpu;
  std::vector<UntriedLever> levers;
  const auto add = [&](Lever lever, bool could_help, const char* message) {
    if (could_help && !space.goal().levers.varies(lever)) levers.push_back({lever, message});
  };
  add(Lever::weights, !narrower_formats(inputs.model.format, gpu, inputs.catalog).empty(), "smaller weights");
  const catalog::Format kv =
      request.kv && *request.kv != "auto" ? catalog::format_named(*request.kv) : vllm_kv_format(inputs.model);
  add(Lever::kv, catalog::is_16_bit(kv), "an FP8 KV cache");
  add(Lever::mtp, !inputs.model.mtp.empty(), "speculative decoding");
  add(Lever::engine, !request.engine_version, "the other engines");
  const bool pools_only = space.goal().levers.values(Lever::serving) == std::vector<std::string>{"disaggregated"};
  add(Lever::serving, true, pools_only ? "servers without pools" : "separate prefill and decode pools");
  add(Lever::power_limit, true, "power limits");
  return levers;
}

/// The widest format that fits any of a blocked GPU's servers.
std::optional<catalog::Format> format_that_fits(const std::string& gpu, const Space& space) {
  const Inputs& inputs = space.inputs();
  std::vector<const CandidateServer*> servers;
  for (const CandidateServer& server : space.servers()) {
    if (server.hardware.gpu.id == gpu) servers.push_back(&server);
  }
  if (servers.empty() || space.goal().levers.varies(Lever::weights)) return std::nullopt;
  const catalog::Gpu& part = servers.front()->hardware.gpu;
  for (const catalog::Format format : narrower_formats(inputs.model.format, part, inputs.catalog)) {
    const catalog::Model model = model_in(inputs, format);
    for (const CandidateServer* server : servers) {
      Deployment deployment{model, server->hardware, server->layout,
                            settings_of(server->flags, model, part, inputs.catalog)};
      if (!settle(deployment, server->flags, inputs.constants.values)) return format;
    }
  }
  return std::nullopt;
}

}  // namespace

void add_advice(Recommendation& result, const Space& space, const Misses& misses) {
  const Inputs& inputs = space.inputs();
  const Goal& goal = space.goal();
  add_handicaps(result, space, misses);
  for (const std::optional<std::size_t>& place : result.picks) {
    if (place) warn_of_pick(result, result.options[*place], goal);
  }
  warn_of_unpriced(result);
  if (goal.limits.tpot_s && result.workload.output_len <= 1)
    result.warnings.push_back(
        {"target_unused", "Answers of one token have no time per token, so that target limits nothing."});
  for (const Option& option : result.options) {
    if (!option.frontier) continue;
    Deployment deployment{.hardware = hardware_of(option.flags, inputs.catalog)};
    deployment.settings.power_limit_w = option.power_limit_w;
    add_power_cautions(result.warnings, deployment.hardware.gpu, inputs.request);
    for (Warning& warning : power_limit_warnings(deployment, option.flags, inputs.constants.values))
      add_once(result.warnings, std::move(warning));
  }
  result.not_tried = untried_levers(space);
  for (Blocked& row : result.blocked) {
    if (row.status == Status::does_not_fit) row.narrower_weights = format_that_fits(row.gpu, space);
  }
}

}  // namespace tokwatt::planner
