#include "tune/forecast.hpp"

#include <cmath>
#include <map>
#include <memory>

#include "base/format.hpp"
#include "base/json.hpp"
#include "calibrate/level_workload.hpp"
#include "recording/segments.hpp"

namespace tokwatt::tune {
namespace {

constexpr double log_strain_of_overload = 3;

bool planner_takes(std::string_view key, const std::string& value) {
  try {
    planner::Question question;
    planner::set_field(question, key, value);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// From means: the trials calibrate the step from those to the tail.
Outlook outlook_from(const planner::Serving& serving, const Targets& targets) {
  double strain = 0;
  for (const auto& [taken_s, target_ms] : {std::pair{serving.steady_ttft_s, targets.ttft_ms},
                                           {serving.tpot_s, targets.tpot_ms},
                                           {serving.e2e_s, targets.e2e_ms}}) {
    if (target_ms) strain = std::max(strain, 1000 * taken_s / *target_ms);
  }
  return {std::log(serving.j_per_token().value_or(1)), serving.overloaded ? log_strain_of_overload
                                                       : strain > 0       ? std::log(strain)
                                                                          : 0};
}

/// The baseline's segment, as it would be with the candidate's flags and limit.
Segment segment_with(Segment server, const Space& space, Candidate candidate) {
  const auto described = [](const Words& command) {
    return Json::parse(recording::deployment_document(deployment_pairs(command)));
  };
  Json deployment = parse_json(server.deployment_json, "the run's --deployment");
  const Json before = described(space.serve);
  const Json after = described(space.applied(space.serve, candidate.variant));
  for (const auto& entry : before.items()) {
    if (!after.contains(entry.key())) deployment.erase(entry.key());
  }
  for (const auto& entry : after.items()) {
    if (before.value(entry.key(), Json()) != entry.value()) deployment[entry.key()] = entry.value();
  }
  if (const std::optional<double> limit_w = space.limit_w(candidate.limit)) deployment["power_limit"] = *limit_w;
  server.deployment_json = json_text(deployment, -1);
  return server;
}

}  // namespace

Words deployment_pairs(const Words& command) {
  Words pairs;
  const planner::Question none;
  planner::for_each_flag(none, [&]<typename Field>(const planner::Flag& flag, const Field&) {
    for (const std::string& name : {flag.name(), std::string(flag.alias)}) {
      if (name.empty() || !has_flag(command, name)) continue;
      const std::string value = std::is_same_v<Field, bool> ? "true" : value_of(command, name).value_or("");
      // Of the formats, only this one has the same name in servers and in the planner.
      const bool modelled =
          flag.topic == planner::Topic::server || flag.topic == planner::Topic::layout || value == "fp8";
      if (modelled && value.find(',') == std::string::npos && planner_takes(flag.key, value))
        pairs.push_back(formatted("{}={}", flag.key, value));
    }
  });
  return pairs;
}

Forecast planner_forecast(const Space& space, const RunInfo& info, const analysis::LevelResult& baseline) {
  const auto deployed = [space, server = recording::segment_for(info, baseline.level)](Candidate candidate) {
    return calibrate::served_deployment(segment_with(server, space, candidate), {},
                                        calibrate::Spelling::deployment_pairs);
  };
  const calibrate::ServedDeployment served = deployed(space.baseline());
  const std::optional<planner::MeanLoad> load = calibrate::workload_of_level(baseline, served);
  if (const auto reason = calibrate::why_not_modelled(baseline, served); reason || !load)
    throw InputError(formatted("the baseline has no prediction: {}.", reason.value_or("it served no request")));

  const auto known = std::make_shared<std::map<Candidate, std::optional<Outlook>>>();
  return [deployed, load, known, targets = info.targets](Candidate candidate) {
    const auto [entry, is_new] = known->try_emplace(candidate);
    if (!is_new) return entry->second;
    try {
      const calibrate::ServedDeployment other = deployed(candidate);
      entry->second = outlook_from(planner::serve(other.deployment, other.constants.values, *load), targets);
    } catch (const InputError&) {
      entry->second = std::nullopt;
    }
    return entry->second;
  };
}

}  // namespace tokwatt::tune
