#include "planner/fit/observation.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.hpp"
#include "planner/search/curves.hpp"
#include "planner/search/embedded.hpp"
#include "planner/serving/step_mix.hpp"

namespace tokwatt::planner {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

bool is_flag(std::string_view column) {
  bool found = false;
  const Question none;
  for_each_flag(none, [&](const Flag& flag, const auto&) { found = found || flag.key == column; });
  return found;
}

/// How a source drew its answers' lengths and offered its load. data/calibration/README.md says how each is known.
void shape_as_sent(MeanLoad& workload, std::string_view lengths) {
  if (lengths.empty()) return;
  workload.spec.reset();
  if (lengths == "derived") workload.spread = 1.0 / 9;
  if (lengths == "varied") workload.spread = 0.9;
  if (lengths == "assumed") workload.spread = 0.5;
  workload.backlogged = lengths == "assumed";
}

bool is_served(const Observation& row) {
  return !row.measured[Quantity::weights] && !row.measured[Quantity::decode_rate] &&
         !row.measured[Quantity::prefill_rate];
}

ServiceModel model_of(const Observation& row, const Constants& constants) {
  // A public closed loop is one of a thousand, and its own benchmark sent no more than this.
  const bool brief = !row.workload.spec && !row.workload.rate && row.workload.spread > 0;
  const int requests = brief ? usual_requests / 4 : usual_requests;
  Scripts scripts(row.workload, requests);
  return {row.deployment, constants, scripts, requests};
}

/// A column is a label, a measured quantity, or a flag of `plan`.
Observation read_row(const std::vector<std::string_view>& header, std::string_view line,
                     const catalog::Catalog& catalog, bool as_calculator) {
  Observation row;
  Question request;
  std::optional<double> context;
  std::string_view not_fitted;
  std::string_view lengths;
  const std::vector<std::string_view> cells = split(line, ',');
  for (std::size_t i = 0; i < header.size(); ++i) {
    const std::string_view cell = cells.at(i);
    const auto* quantity = std::find(quantity_names.begin(), quantity_names.end(), header[i]);
    if (cell.empty()) continue;
    if (header[i] == "vllm_version") {
      request.engine_version = cell;
    } else if (header[i] == "lengths") {
      lengths = cell;
    } else if (header[i] == "name") {
      row.name = cell;
    } else if (header[i] == "source") {
      row.source = cell;
    } else if (header[i] == "calculator_model") {
      if (as_calculator) request.model = cell;
    } else if (header[i] == "not_fitted") {
      not_fitted = cell;
    } else if (header[i] == "context") {
      context = parse_number(cell);
    } else if (quantity != quantity_names.end()) {
      row.measured[static_cast<Quantity>(quantity - quantity_names.begin())] = parse_number(cell);
    } else if (is_flag(header[i])) {
      set_field(request, header[i], cell);
    }
  }
  for (const Quantity quantity : all_quantities) {
    if (row.measured[quantity] && not_fitted.find(name_of(quantity)) == std::string_view::npos)
      row.weight[quantity] = 1;
  }
  catalog::Model model = request.set.empty()
                             ? catalog.model(*request.model, weights_of(request))
                             : with_settings(catalog, request).model(*request.model, weights_of(request));
  model.max_context.reset();  // the checkpoint that was measured may be a relative with a longer one
  row.deployment = deployment_of(request, model, catalog);
  row.workload = workload_of(request);
  shape_as_sent(row.workload, lengths);
  if (row.workload.spread > 0) row.deployment.settings.max_model_len *= 2;
  if (context) row.workload = {.input_len = *context, .output_len = 0, .concurrency = row.workload.concurrency};
  // A quantised build with an id of its own is still the same model.
  const std::string family =
      model.id.substr(0, model.id.rfind(formatted("-{}", catalog::name_of(model.checkpoint_format))));
  row.group = formatted("{} on {}", family, row.deployment.hardware.gpu.id);
  if (row.deployment.settings.engine != EngineId::vllm) row.group += formatted(" under {}", *request.engine);
  return row;
}

std::vector<Observation> read_rows(std::string_view csv, const catalog::Catalog& catalog, bool as_calculator = false) {
  const std::vector<std::string_view> lines = split(csv, '\n');
  const std::vector<std::string_view> header = split(lines.front(), ',');
  std::vector<Observation> rows;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (!lines[i].empty()) rows.push_back(read_row(header, lines[i], catalog, as_calculator));
  }
  return rows;
}

/// A sweep's rows are near-copies, so a group of n counts as only the square root of n.
void weigh(std::vector<Observation>& rows, const ByQuantity<double>& weights) {
  std::map<std::string, double> group_size;
  for (const Observation& row : rows) ++group_size[row.source + row.group];
  for (Observation& row : rows) {
    for (const Quantity quantity : all_quantities) {
      std::optional<double>& weight = row.weight[quantity];
      if (weight) weight = weights[quantity];
      if (weight) *weight /= std::sqrt(group_size[row.source + row.group]);
      // Only in ours is every setting known, and no other data-centre row ran the release that plans are for.
      if (weight && row.source == own_source) *weight *= 3;
    }
  }
}

/// The levels of our own recordings that are marked for the fit. The others are kept to test it.
std::vector<Observation> own_observations(const catalog::Catalog& catalog) {
  const std::vector<std::string_view> lines = split(embedded::vllm_h100_served_csv(), '\n');
  std::vector<Observation> rows;
  for (const std::string_view line : lines) {
    if (!line.starts_with("fit,")) continue;
    Observation& row = rows.emplace_back(read_row(split(lines.front(), ','), line, catalog, false));
    row.name = row.deployment.model.id;
    row.source = own_source;
  }
  return rows;
}

std::string setup_name(const Observation& row) {
  const Deployment& deployment = row.deployment;
  return formatted("{} {} on {} {}", row.name, catalog::name_of(deployment.model.format), deployment.hardware.gpu.id,
                   describe(deployment.layout));
}

std::string level_name(const Observation& row) {
  const int mtp = row.deployment.settings.mtp;
  return formatted("{}{}, {:g} x {:g} + {:g}", setup_name(row), mtp > 0 ? formatted(", MTP {}", mtp) : "",
                   row.workload.concurrency, row.workload.input_len, row.workload.output_len);
}

ByQuantity<double> serving_weights() {
  ByQuantity<double> weights;
  weights[Quantity::tpot] = 1;
  weights[Quantity::ttft] = 0.4;
  weights[Quantity::power] = 1;
  weights[Quantity::j_per_token] = 1;
  return weights;
}

}  // namespace

ByQuantity<double> predict(const Observation& observation, const Constants& constants) {
  const Deployment& deployment = observation.deployment;
  const MeanLoad& workload = observation.workload;
  ByQuantity<double> values;
  if (observation.measured[Quantity::weights]) {
    const RankMemory rank = memory_map(deployment, constants).worst;
    values[Quantity::weights] = rank.weights_gib;
    values[Quantity::kv_pool] = rank.kv_pool_gib;
  } else if (observation.measured[Quantity::decode_rate]) {
    values[Quantity::decode_rate] = decode_tokens_per_s(StepModel(deployment, constants), deployment.layout.dp,
                                                        workload.concurrency, workload.context());
  } else if (observation.measured[Quantity::prefill_rate]) {
    values[Quantity::prefill_rate] =
        workload.input_len / prefill_cost(StepModel(deployment, constants), workload.input_len).seconds;
  } else {
    values = quantities_of(model_of(observation, constants).serve(workload));
  }
  return values;
}

Constants keeping_up(const Observation& observation, Constants constants, double most_share) {
  const MeanLoad& load = observation.workload;
  if (!load.rate) return constants;
  constexpr double easy_share = 0.7;
  const double tokens_per_s = *load.rate * load.turns * load.output_len / observation.deployment.layout.dp;
  const double share = StepModel(observation.deployment, constants).streaming_s(tokens_per_s);
  if (share > most_share) constants.stream_us *= easy_share / share;
  return constants;
}

Predictor quick_predictor(const Observation& observation, const Constants& near) {
  if (!is_served(observation))
    return [&observation](const Constants& constants) { return predict(observation, constants); };
  const std::optional<double> tpot_ms = observation.measured[Quantity::tpot];
  const auto mix =
      std::make_shared<const StepMix>(model_of(observation, keeping_up(observation, near)), observation.workload,
                                      tpot_ms ? std::optional(*tpot_ms / 1e3) : std::nullopt);
  return [&observation, mix](const Constants& constants) {
    return quantities_of(mix->under(StepModel(observation.deployment, constants)));
  };
}

std::vector<Observation> calculator_observations(catalog::Catalog catalog, bool as_calculator, bool inferred_fp4_rate) {
  catalog.merge(embedded::calculator_models_json(), "the calculator's models");
  if (inferred_fp4_rate) catalog.set(inferred_fp4_setting, inferred_fp4_tflops);
  std::vector<Observation> rows = read_rows(embedded::calculator_csv(), catalog, as_calculator);
  ByQuantity<double> weights;
  weights[Quantity::decode_rate] = 3;  // they alone have drafts
  weights[Quantity::prefill_rate] = 0.5;
  weigh(rows, weights);
  return rows;
}

std::vector<Observation> serving_observations(const catalog::Catalog& catalog) {
  std::vector<Observation> rows = read_rows(embedded::serving_csv(), catalog);
  for (Observation& row : own_observations(catalog)) rows.push_back(std::move(row));
  weigh(rows, serving_weights());
  for (Observation& row : rows) {
    // Where the prompts' length is assumed, so is part of the time per token.
    if (row.workload.backlogged) *row.weight[Quantity::tpot] *= 0.5;
    row.name = level_name(row);
  }
  return rows;
}

std::vector<Observation> software_observations(const catalog::Catalog& catalog) {
  std::vector<Observation> rows = read_rows(embedded::engines_csv(), catalog);
  weigh(rows, serving_weights());
  for (Observation& row : rows) row.name = level_name(row);
  return rows;
}

std::vector<Observation> memory_observations(const catalog::Catalog& catalog) {
  std::vector<Observation> rows = read_rows(embedded::memory_csv(), catalog);
  ByQuantity<double> weights;
  weights[Quantity::kv_pool] = 1;
  weigh(rows, weights);
  for (Observation& row : rows)
    row.name = formatted("{}, max_model_len {}", setup_name(row), row.deployment.settings.max_model_len);
  return rows;
}

}  // namespace tokwatt::planner
