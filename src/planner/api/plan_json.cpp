#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/json.hpp"
#include "planner/api/documents.hpp"
#include "planner/cost/release.hpp"
#include "planner/engines/prefix_cache.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/pools_plan.hpp"
#include "workload/spec.hpp"

namespace tokwatt::planner {
namespace {

Json deployment_json(const Deployment& deployment) {
  const catalog::Hardware& hardware = deployment.hardware;
  const Settings& settings = deployment.settings;
  Json json{{"gpu", hardware.gpu.id},
            {"gpus", hardware.gpus_per_box},
            {"boxes", hardware.boxes},
            {"total_gpus", hardware.gpus()},
            {"link", hardware.gpus_per_box > 1 ? Json(hardware.link.id) : Json()}};
  json.update(layout_json(deployment.layout));
  json.update({{"weights", catalog::name_of(deployment.model.format)},
               {"kv", catalog::name_of(settings.kv)},
               {"mtp", settings.mtp},
               {"max_model_len", settings.max_model_len},
               {"gpu_memory_utilization", settings.gpu_memory_utilization},
               {"max_num_batched_tokens", settings.max_num_batched_tokens},
               {"max_num_seqs", settings.max_num_seqs},
               {"prefix_caching", caches_prefixes(deployment)},
               {"api_server_count", settings.api_server_count},
               {"stream_interval", settings.stream_interval},
               {"power_limit_w", settings.power_limit_w},
               {"servers", server_count(deployment)}});
  return json;
}

Json rank_json(const RankMemory& rank) {
  return {{"weights_gib", rank.weights_gib},           {"activations_gib", rank.activations_gib},
          {"non_torch_gib", rank.non_torch_gib},       {"cuda_graph_gib", rank.cuda_graph_gib},
          {"graphs_from_pool", rank.graphs_from_pool}, {"kv_pool_gib", std::max(rank.kv_pool_gib, 0.0)}};
}

Json memory_json(const MemoryMap& memory) {
  Json json{{"total_gib", memory.total_gib}, {"budget_gib", memory.budget_gib}};
  json.update(rank_json(memory.worst));
  json.update({{"kv_bytes_per_token", memory.kv_bytes_per_token},
               {"kv_bytes_per_request", memory.kv_bytes_per_request},
               {"kv_tokens", memory.kv_tokens},
               {"max_concurrency", memory.max_concurrency},
               {"fits", memory.fits()}});
  for (const RankMemory& rank : memory.ranks) {
    Json stage{{"stage", json["ranks"].size()}, {"layers", rank.layers}};
    stage.update(rank_json(rank));
    stage["unused_gib"] = memory.total_gib - rank.weights_gib - rank.activations_gib - rank.non_torch_gib -
                          rank.cuda_graph_gib - std::max(rank.kv_pool_gib, 0.0);
    json["ranks"].push_back(stage);
  }
  return json;
}

Json cost_json(const std::optional<Cost>& cost) {
  return cost ? Json{{"energy", cost->energy}, {"hardware", cost->hardware}, {"total", cost->total}} : Json();
}

/// The figures that a plan, a point of a curve and a row of a comparison have in common.
Json figures_json(const std::optional<Serving>& serving) {
  const ByQuantity<double> values = serving ? quantities_of(*serving) : ByQuantity<double>{};
  Json json;
  for (const Quantity quantity :
       {Quantity::tpot, Quantity::ttft, Quantity::output_rate, Quantity::power, Quantity::j_per_token}) {
    json[std::string(name_of(quantity))] = values[quantity];
  }
  return json;
}

Json serving_json(const Plan& plan) {
  const Serving& serving = plan.serving;
  const auto bounded = [&](double value) { return serving.overloaded ? Json() : Json(value); };
  const auto milliseconds = [](std::optional<double> seconds) { return seconds ? Json(*seconds * 1e3) : Json(); };
  Json json = figures_json(serving);
  json.update({{"steady_ttft_ms", bounded(serving.steady_ttft_s * 1e3)},
               {"e2e_ms", bounded(serving.e2e_s * 1e3)},
               {"tokens_per_s_per_request", 1 / serving.tpot_s},
               {"output_tokens_per_s_per_gpu", serving.output_tokens_per_s / total_gpus(plan)},
               {"requests_per_s", serving.requests_per_s},
               {"running", serving.running},
               {"waiting", bounded(serving.waiting)},
               {"overloaded", serving.overloaded},
               {"max_rate", plan.max_rate},
               {"idle_power_w", serving.idle_power_w},
               {"cost_per_million_tokens", cost_json(plan.cost)},
               {"hardware_limit_tpot_ms", plan.hardware_limit_tpot_s * 1e3},
               {"share_of_hardware_limit", plan.hardware_limit_tpot_s / serving.tpot_s},
               {"cached_share", serving.cached_share},
               {"preemptions_per_request", serving.preemptions_per_request},
               {"first_ttft_ms", milliseconds(serving.first_ttft_s)},
               {"later_ttft_ms", milliseconds(serving.later_ttft_s)},
               {"j_per_request", serving.j_per_request()},
               {"conversations", bounded(serving.conversations)},
               {"bound", name_of(serving.mean_step.bound())}});
  return json;
}

Json bands_json(const Plan& plan) {
  Json json;
  for (const Quantity quantity : banded_quantities) {
    const auto band = plan.bands[quantity];
    json[std::string(name_of(quantity))] = band ? Json{{"low", band->low},
                                                       {"high", std::isinf(band->high) ? Json() : Json(band->high)},
                                                       {"median_error", band->median_error}}
                                                : Json();
  }
  return json;
}

Json step_json(const StepCost& step) {
  Json json{{"total_ms", step.seconds * 1e3}};
  for (std::size_t i = 0; i < limit_names.size(); ++i)
    json["by_limit_ms"][std::string(limit_names[i])] = step.by_limit_s[i] * 1e3;
  for (std::size_t i = 0; i < part_names.size(); ++i)
    json["by_part_ms"][std::string(part_names[i])] = step.by_part_s[i] * 1e3;
  return json;
}

/// Adds each field of `row` to the list of that name.
void append_columns(Json& columns, const Json& row) {
  for (const auto& field : row.items()) columns[field.key()].push_back(field.value());
}

Json pool_json(const PoolsPlan& pools, PoolStage stage, const MemoryMap& memory) {
  const bool reads = stage == PoolStage::prefill;
  const Pool& pool = reads ? pools.model.pools().prefill : pools.model.pools().decode;
  const Serving& serving = reads ? pools.simulation.prefill : pools.simulation.decode;
  const Serving& whole = pools.simulation.whole.means;
  return {{"workers", pool.workers},
          {"gpus", pool.gpus()},
          {"deployment", deployment_json(pool.worker)},
          {"memory", memory_json(memory)},
          {"max_rate", pools.model.max_rate(stage)},
          {"utilization", pools.utilization(stage)},
          {"power_w", serving.power_w},
          {"j_per_token", serving.power_w ? Json(*serving.power_w / whole.output_tokens_per_s) : Json()},
          {"running", serving.running},
          {"waiting", whole.overloaded ? Json() : Json(serving.waiting)},
          {"ttft_ms", whole.overloaded ? Json() : Json(serving.ttft_s * 1e3)},
          {"commands", {{"power_limit", power_limit_command(pool.worker)}}}};
}

Json pools_json(const Plan& plan) {
  const PoolsPlan& pools = *plan.pools;
  const KvTransfer& transfer = pools.model.transfer();
  const catalog::Hardware& node = pools.model.pools().node;
  return {{"nodes", pools.model.pools().nodes()},
          {"prefill", pool_json(pools, PoolStage::prefill, pools.prefill_memory)},
          {"decode", pool_json(pools, PoolStage::decode, plan.memory)},
          {"kv_transfer",
           {{"bytes", transfer.bytes},
            {"ms", pools.simulation.transfer_s * 1e3},
            {"max_rate", pools.model.max_rate(PoolStage::kv_transfer)},
            {"utilization", pools.utilization(PoolStage::kv_transfer)},
            {"over", transfer.over_network ? "network" : "link"},
            {"via", transfer.over_network ? node.network.nic : node.link.id}}},
          {"limited_by", name_of(pools.model.narrowest())}};
}

Json nearest_json(const Question& flags) {
  if (flags.prefill || flags.decode) {
    Json pool = flags.prefill ? Json{{"prefill", flags.prefill}} : Json{{"decode", flags.decode}};
    if (flags.max_model_len) pool["max_model_len"] = flags.max_model_len;
    return pool;
  }
  Json json = layout_json({*flags.tp, *flags.pp, *flags.dp, flags.ep});
  json.update({{"gpus", flags.gpus}, {"boxes", flags.boxes}});
  if (flags.max_model_len) json["max_model_len"] = flags.max_model_len;
  if (flags.max_num_seqs) json["max_num_seqs"] = flags.max_num_seqs;
  return json;
}

}  // namespace

Json model_json(const catalog::Model& model) {
  return {{"id", model.id}, {"parameters", model.parameters()}, {"active_parameters", model.active_parameters()}};
}

Json layout_json(const Layout& layout) {
  return {{"tp", layout.tp}, {"pp", layout.pp}, {"dp", layout.dp}, {"ep", layout.ep}};
}

Json launch_json(const std::vector<LaunchStep>& steps) {
  Json json = Json::array();
  for (const LaunchStep& step : steps) {
    json.push_back({{"box", step.box}, {"command", step.command}});
    if (!step.role.empty()) json.back()["role"] = step.role;
  }
  return json;
}

Json evidence_json(const Evidence& evidence) {
  return {{"support", name_of(evidence.support)},
          {"rows", evidence.rows},
          {"energy_measured", evidence.energy_measured},
          {"summary", evidence.summary}};
}

Json set_key_json(std::string_view message) {
  constexpr std::string_view flag = "--set ";
  const std::size_t start = message.rfind(flag);
  if (start == std::string_view::npos) return nullptr;
  message.remove_prefix(start + flag.size());
  return message.substr(0, message.find('='));
}

Json workload_json(const MeanLoad& workload) {
  const workload::Spec plain;
  const workload::Spec& spec = workload.spec ? *workload.spec : plain;
  return {{"concurrency", workload.rate ? Json() : Json(workload.concurrency)},
          {"rate", workload.rate},
          {"input_len", workload.input_len},
          {"output_len", workload.output_len},
          {"new_input_len", spec.trace.empty() ? spec.input.mean() : workload.input_len},
          {"max_concurrency", workload.cap},
          {"turns", workload.turns},
          {"think_time_s", spec.think.mean_s()}};
}

Json plan_json(const Inputs& inputs, const Plan& plan) {
  Json deployment = deployment_json(plan.deployment);
  const Constants& constants = inputs.constants.values;
  const EngineProfile& engine = engine_of(plan.deployment);
  deployment["engine"] = engine.key;
  deployment["engine_version"] = release_name(constants, plan.deployment.settings);
  deployment["serving"] = plan.pools ? "disaggregated" : "aggregated";
  deployment["total_gpus"] = total_gpus(plan);
  // Pools have no one command.
  const Json serve = plan.pools ? Json() : Json(serve_command(plan.deployment, constants));
  Json limits = Json::array();
  for (const Constraint& limit : plan.limits) limits.push_back({{"code", limit.code}, {"message", limit.message}});
  return {{"model", model_json(plan.deployment.model)},
          {"deployment", deployment},
          {"workload", workload_json(plan.workload)},
          {"memory", memory_json(plan.memory)},
          {"serving", serving_json(plan)},
          {"pools", plan.pools ? pools_json(plan) : Json()},
          {"limits", limits},
          {"error_bands", bands_json(plan)},
          {"evidence", evidence_json(evidence_for(inputs.constants, plan))},
          {"steps", {{"decode", step_json(plan.decode)}, {"prefill", step_json(plan.prefill)}}},
          {"constants",
           {{"name", inputs.constants.name},
            {"engine", inputs.constants.engine},
            {"simulated", inputs.constants.simulated}}},
          {"launch", launch_json(launch_steps(plan, constants))},
          {"commands",
           {{"serve", serve},
            {"vllm_serve", engine.id == EngineId::vllm ? serve : Json()},
            {"power_limit", power_limit_command(plan.deployment)},
            {"plan", plan_command(inputs.request)},
            {"measure", plan.measure}}}};
}

Json curves_json(const Curves& curves) {
  Json json{{"decode", {{"contexts", curves.contexts}}}, {"prefill", nullptr}, {"load", nullptr}};
  for (const DecodeCurve& curve : curves.decode) {
    Json series{{"concurrency", curve.concurrency}};
    for (const std::optional<double>& total : curve.tokens_per_s) {
      append_columns(series, {{"per_request", total ? Json(*total / curve.concurrency) : Json()}, {"total", total}});
    }
    json["decode"]["series"].push_back(series);
  }
  for (const PrefillPoint& point : curves.prefill) {
    append_columns(json["prefill"], {{"prompt_tokens", point.prompt_tokens},
                                     {"tokens_per_s", point.tokens_per_s},
                                     {"ttft_ms", point.ttft_s * 1e3}});
  }
  for (const LoadPoint& point : curves.load) {
    append_columns(json["load"],
                   {{"rate", point.rate}, {"cost_per_million_tokens", point.cost ? Json(point.cost->total) : Json()}});
    append_columns(json["load"], figures_json(point.serving));
  }
  return json;
}

Json compare_json(const Inputs& inputs, const Comparison& comparison) {
  Json rows = Json::array();
  for (const Candidate& row : comparison.rows) {
    const auto if_ok = [&](auto value) { return row.serving ? Json(value) : Json(); };
    Json json{{"preset", row.preset},
              {"name", row.name},
              {"status", status_names[static_cast<std::size_t>(row.status)]},
              {"layout", row.layout ? layout_json(*row.layout) : Json()},
              {"total_gpus", row.gpus}};
    json.update(figures_json(row.serving));
    json.update({{"cost_per_million_tokens", cost_json(row.cost)},
                 {"max_model_len", if_ok(row.max_model_len)},
                 {"context_lowered", if_ok(row.context_lowered)},
                 {"overloaded", if_ok(row.serving && row.serving->overloaded)},
                 {"power_limit_w", row.power_limit_w},
                 {"kv_tokens", if_ok(row.kv_tokens)},
                 {"running", if_ok(row.serving ? row.serving->running : 0)},
                 {"cached_share", if_ok(row.serving ? row.serving->cached_share : 0)},
                 {"best", row.best},
                 {"outside_calibration", row.departures},
                 {"evidence", row.evidence ? evidence_json(*row.evidence) : Json()},
                 {"reason", row.serving ? Json() : Json(row.reason)},
                 {"set_key", row.status == Status::missing ? set_key_json(row.reason) : Json()}});
    rows.push_back(std::move(json));
  }
  return {{"model", model_json(inputs.model)},
          {"engine", engine_named(inputs.request.engine.value_or("vllm")).key},
          {"workload", workload_json(comparison.workload)},
          {"rows", std::move(rows)}};
}

Json failure_json(const std::exception& failure) {
  Json json{{"error",
             {{"kind", "input"},
              {"message", failure.what()},
              {"set_key", nullptr},
              {"nearest", nullptr},
              {"narrower_weights", nullptr}}}};
  if (dynamic_cast<const MissingValue*>(&failure) != nullptr) {
    json["error"].update({{"kind", "missing"}, {"set_key", set_key_json(failure.what())}});
  } else if (const auto* refusal = dynamic_cast<const Refusal*>(&failure)) {
    json["error"]["kind"] = refusal->obstacle.memory ? "does_not_fit" : "refused";
    if (refusal->nearest) json["error"]["nearest"] = nearest_json(*refusal->nearest);
    if (refusal->narrower_weights) json["error"]["narrower_weights"] = catalog::name_of(*refusal->narrower_weights);
    if (refusal->obstacle.memory) json["memory"] = memory_json(*refusal->obstacle.memory);
  }
  return json;
}

}  // namespace tokwatt::planner
