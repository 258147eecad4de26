#include "planner/search/compare.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "planner/serving/service_model.hpp"

namespace tokwatt::planner {
namespace {

constexpr int usual_concurrency = 64;

bool matches(const Layout& layout, const Question& request) {
  return layout.tp == request.tp.value_or(layout.tp) && layout.pp == request.pp.value_or(layout.pp) &&
         layout.dp == request.dp.value_or(layout.dp) && (layout.ep || !request.ep);
}

void predict(Candidate& row, const Deployment& deployment, const Inputs& inputs, Scripts& scripts) {
  const MeanLoad& workload = scripts.workload();
  if (const auto doubt = layout_doubt(deployment)) {
    row.status = Status::refused;
    row.reason = *doubt;
    return;
  }
  try {
    row.serving = ServiceModel(deployment, inputs.constants.values, scripts).serve(workload);
  } catch (const MissingValue& missing) {
    row.status = Status::missing;
    row.reason = missing.what();
    return;
  }
  row.cost = cost_per_million_tokens(inputs.request, *row.serving, deployment.hardware.gpus());
  row.power_limit_w = deployment.settings.power_limit_w;
  row.max_model_len = deployment.settings.max_model_len;
  row.context_lowered = context_lowered(deployment, inputs.request);
  row.kv_tokens = memory_map(deployment, inputs.constants.values).kv_tokens;
  row.evidence = evidence_for(inputs.constants, deployment);
  row.departures = inputs.constants.coverage.departures(deployment, row.serving->batch, workload.context());
}

void add_candidates(Comparison& comparison, const Question& request, const Inputs& inputs, Scripts& scripts) {
  Deployment deployment = deployment_of(request, inputs.model, inputs.catalog);
  const catalog::Hardware& hardware = deployment.hardware;
  const Candidate blank{.preset = hardware.id, .name = hardware.name, .gpus = hardware.gpus()};
  std::vector<Candidate> rows;
  Candidate nearest_miss = blank;
  nearest_miss.status = Status::refused;
  nearest_miss.reason = formatted("no layout of {} GPUs has the TP, PP, DP and EP asked for", hardware.gpus());
  std::optional<double> most_pool_gib;
  for (const Layout& layout : all_layouts(hardware.gpus(), inputs.model.has_experts())) {
    if (!matches(layout, request)) continue;
    deployment.layout = layout;
    Candidate row = blank;
    row.layout = layout;
    const auto obstacle = settle(deployment, request, inputs.constants.values);
    if (!obstacle) {
      predict(row, deployment, inputs, scripts);
      rows.push_back(std::move(row));
    } else if (!most_pool_gib || (obstacle->memory && obstacle->memory->worst.kv_pool_gib > *most_pool_gib)) {
      if (obstacle->memory) most_pool_gib = obstacle->memory->worst.kv_pool_gib;
      nearest_miss = std::move(row);
      nearest_miss.status = obstacle->memory ? Status::does_not_fit : Status::refused;
      nearest_miss.reason = obstacle->reason;
    }
  }
  if (rows.empty()) rows.push_back(nearest_miss);
  if (std::any_of(rows.begin(), rows.end(), [](const Candidate& row) { return row.serving.has_value(); }))
    add_power_cautions(comparison.warnings, hardware.gpu, request);
  for (Candidate& row : rows) comparison.rows.push_back(std::move(row));
}

/// At an offered rate every layout that keeps up has the same total, so the quicker token decides.
bool ranks_before(const Candidate& first, const Candidate& second) {
  if (!first.serving || !second.serving) return first.status < second.status;
  const auto key = [](const Serving& serving) {
    return std::pair(-static_cast<float>(serving.output_tokens_per_s), static_cast<float>(serving.tpot_s));
  };
  return key(*first.serving) < key(*second.serving);
}

}  // namespace

Comparison compare(const Inputs& inputs) {
  Question request = inputs.request;
  Comparison comparison{.workload = workload_of(inputs), .warnings = constants_warnings(inputs.constants)};
  if (!comparison.workload.rate && !request.concurrency && !request.max_concurrency)
    comparison.workload.concurrency = usual_concurrency;
  Scripts scripts(comparison.workload);
  comparison.warnings.insert(comparison.warnings.end(), inputs.model.warnings.begin(), inputs.model.warnings.end());
  std::vector<Candidate>& rows = comparison.rows;
  if (request.preset || request.box || request.gpu) {
    add_candidates(comparison, request, inputs, scripts);
  } else {
    for (const std::string& preset : inputs.catalog.ids(catalog::Kind::preset)) {
      request.preset = preset;
      try {
        add_candidates(comparison, request, inputs, scripts);
      } catch (const MissingValue& missing) {
        rows.push_back({.preset = preset, .name = preset, .status = Status::missing, .reason = missing.what()});
      }
    }
  }
  std::stable_sort(rows.begin(), rows.end(), ranks_before);
  std::set<std::string> seen;
  for (Candidate& row : rows) row.best = row.serving && seen.insert(row.preset).second;
  return comparison;
}

}  // namespace tokwatt::planner
