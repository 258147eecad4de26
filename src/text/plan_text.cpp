#include "text/plan_text.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.hpp"
#include "base/text_table.hpp"
#include "planner/cost/release.hpp"
#include "planner/engines/pool_launch.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/pools_plan.hpp"
#include "text/launch_text.hpp"
#include "text/terminal.hpp"
#include "workload/spec.hpp"

namespace tokwatt::text {
namespace {

using namespace planner;

std::string model_heading(const catalog::Model& model) {
  const std::string active =
      model.has_experts() ? formatted(", {} B active", figure_text(model.active_parameters() / 1e9)) : "";
  return formatted("{} ({} B{}) in {}", printable(model.name), figure_text(model.parameters() / 1e9), active,
                   catalog::name_of(model.format));
}

std::string band_text(const std::optional<Band>& band) {
  if (!band) return "";
  return formatted("{} to {}", figure_text(band->low), std::isinf(band->high) ? "overload" : figure_text(band->high));
}

std::string conversations_text(const Plan& plan) {
  const Serving& serving = plan.serving;
  std::string text;
  const MeanLoad& workload = plan.workload;
  const bool one_length =
      workload.spec && workload.spec->trace.empty() && workload.spec->output.high() == workload.spec->output.low;
  if (one_length && !workload.rate && workload.turns <= 1 && serving.batch > 2) {
    text += terminal::wrapped("  ",
                              "Clients with answers of one length move in waves, which shifts time from TPOT into "
                              "TTFT. A distribution for --output-len keeps them out of step.");
  }
  if (serving.first_ttft_s && serving.later_ttft_s) {
    text += formatted("  {} conversations are open. TTFT is {} ms in a first turn, and {} ms in later ones.\n",
                      figure_text(serving.conversations), figure_text(*serving.first_ttft_s * 1e3),
                      figure_text(*serving.later_ttft_s * 1e3));
  }
  if (serving.cached_share >= 0.005 || plan.workload.turns > 1)
    text += formatted("  {:.0f} % of prompt tokens come from the prefix cache.\n", 100 * serving.cached_share);
  if (serving.preemptions_per_request >= 0.005)
    text += formatted("  A request is preempted {:.2f} times on average.\n", serving.preemptions_per_request);
  return text;
}

std::string capacity_text(const Plan& plan) {
  std::string text =
      formatted("  It can serve up to {} {}/s{}.\n", figure_text(plan.max_rate), plan.workload.unit(),
                plan.workload.rate ? "" : " to clients that wait their turn; random arrivals may get less");
  for (const Constraint& limit : plan.limits) text += terminal::wrapped("  ", limit.message);
  return text;
}

std::string serving_text(const Plan& plan) {
  const ByQuantity<double> values = quantities_of(plan);
  const auto row = [&](const char* label, Quantity quantity) {
    return TextRow{label, figure_text(values[quantity]), band_text(plan.bands[quantity])};
  };
  std::vector<TextRow> rows{{"", "predicted", "likely range"},
                            row("Time per output token, ms", Quantity::tpot),
                            row("Time to first token, ms", Quantity::ttft),
                            row("Output, tok/s", Quantity::output_rate),
                            {"  for each GPU", figure_text(plan.serving.output_tokens_per_s / total_gpus(plan))},
                            row("GPU power, W", Quantity::power),
                            row("Energy, J/token", Quantity::j_per_token)};
  if (plan.cost) rows.push_back({"Cost per million tokens", figure_text(plan.cost->total)});
  const Serving& serving = plan.serving;
  std::string text = text_table(rows, "lrr") + "  80 % of past measurements fell in such a range.\n";
  if (serving.ttft_s > 1.05 * serving.steady_ttft_s) {
    text += formatted("  TTFT includes a closed-loop benchmark's opening burst; after that it is {} ms.\n",
                      figure_text(serving.steady_ttft_s * 1e3));
  }
  text += conversations_text(plan);
  const std::string_view bound = name_of(serving.mean_step.bound());
  text += formatted("  {} running, each at {} tok/s. Limited by {}, at {:.0f} % of the hardware's limit.\n",
                    figure_text(serving.running), figure_text(1 / serving.tpot_s),
                    bound == "memory" ? "memory bandwidth" : bound, 100 * plan.hardware_limit_tpot_s / serving.tpot_s);
  return text + capacity_text(plan);
}

std::string memory_text(const Plan& plan) {
  std::vector<TextRow> rows{
      {"GiB per GPU", "weights", "activations", "non-PyTorch", "KV pool", "CUDA graphs", "GPU has"}};
  const auto add_rows = [&](const MemoryMap& memory, const std::string& pool) {
    int stage = 0;
    for (const RankMemory& rank : memory.ranks) {
      rows.push_back({memory.ranks.size() > 1 ? formatted("{}stage {}, {} layers", pool, stage++, rank.layers)
                      : pool.empty()          ? "every rank"
                                              : pool});
      for (const double part : {rank.weights_gib, rank.activations_gib, rank.non_torch_gib, rank.kv_pool_gib,
                                rank.cuda_graph_gib, memory.total_gib}) {
        rows.back().push_back(formatted("{:.2f}", part));
      }
    }
  };
  const MemoryMap& memory = plan.memory;
  if (plan.pools) add_rows(plan.pools->prefill_memory, "prefill ");
  add_rows(memory, plan.pools ? "decode " : "");
  return text_table(rows, "lrrrrrr") +
         formatted("  The {} KV cache takes {:.0f} B a token. {} holds {:.0f} tokens: {:.2f} requests of {}.\n",
                   catalog::name_of(plan.deployment.settings.kv), memory.kv_bytes_per_token,
                   plan.pools ? "A decode replica" : "It", memory.kv_tokens, memory.max_concurrency,
                   plan.deployment.settings.max_model_len);
}

std::string pools_text(const Plan& plan) {
  const PoolsPlan& pools = *plan.pools;
  const PoolsSimulation& parts = pools.simulation;
  const Pools& layout = pools.model.pools();
  std::vector<TextRow> rows{{"", "GPUs", formatted("most {}/s", plan.workload.unit()), "in use", "TTFT ms", "W"}};
  const auto add_row = [&](const char* label, PoolStage stage, std::string gpus, double ttft_s, std::string watts) {
    rows.push_back({label, std::move(gpus), figure_text(pools.model.max_rate(stage)),
                    formatted("{:.0f} %", 100 * pools.utilization(stage)),
                    plan.serving.overloaded ? "-" : figure_text(ttft_s * 1e3), std::move(watts)});
  };
  add_row("Prefill pool", PoolStage::prefill, std::to_string(layout.prefill.gpus()), parts.prefill.ttft_s,
          figure_text(parts.prefill.power_w));
  add_row("KV transfer", PoolStage::kv_transfer, "", parts.transfer_s, "");
  add_row("Decode pool", PoolStage::decode, std::to_string(layout.decode.gpus()), parts.decode.ttft_s,
          figure_text(parts.decode.power_w));
  const KvTransfer& transfer = pools.model.transfer();
  return text_table(rows, "lrrrrr") +
         formatted("  Each request moves {} MiB of KV cache over {}.\n\n", figure_text(transfer.bytes / (1 << 20)),
                   printable(transfer.over_network ? layout.node.network.nic : layout.node.link.name));
}

std::string hardware_text(const Plan& plan) {
  const Deployment& deployment = plan.deployment;
  if (!plan.pools) {
    const std::optional<double> limit_w = deployment.settings.power_limit_w;
    return formatted("{}{}, {}", printable(deployment.hardware.name), limit_w ? formatted(" at {:g} W", *limit_w) : "",
                     describe(deployment.layout));
  }
  const Pools& pools = plan.pools->model.pools();
  return formatted("{} x {}, in {} node{}\n{}", pools.gpus(), printable(pools.node.gpu.name), pools.nodes(),
                   pools.nodes() == 1 ? "" : "s", describe(pools));
}

std::string heading_text(const Plan& plan, const ConstantSet& constants, const std::string& load) {
  const Deployment& deployment = plan.deployment;
  return formatted("{} fits on {}\n{}\nBy the {} constants{}, for {}\n{}\n", model_heading(deployment.model),
                   hardware_text(plan), load, printable(constants.name), constants.simulated ? " (SIMULATED)" : "",
                   constants.name == "default" ? formatted("{} {}", engine_of(deployment).name,
                                                           release_name(constants.values, deployment.settings))
                                               : printable(constants.engine),
                   terminal::wrapped("", evidence_for(constants, plan).summary));
}

std::string power_limit_text(const Plan& plan) {
  const std::optional<std::string> own = power_limit_command(plan.deployment);
  const auto prefill = plan.pools ? power_limit_command(plan.pools->model.pools().prefill.worker) : own;
  if (prefill == own) return own ? formatted("  {}\n", *own) : "";
  return launch_text(pool_limit_steps(plan.pools->model.pools()), "  ");
}

std::string commands_text(const Plan& plan, const ConstantSet& constants, bool verbose) {
  constexpr std::size_t most_pool_steps = 12;
  const int servers = server_count(plan.deployment);
  const std::vector<LaunchStep> steps = launch_steps(plan, constants.values);
  if (plan.pools && !verbose && steps.size() > most_pool_steps)
    return formatted("Serving it takes {} commands, which --verbose prints.\n", steps.size());
  const std::string how = plan.pools    ? ", with the router last"
                          : servers > 1 ? formatted(", as {} servers on separate GPUs", servers)
                                        : "";
  return formatted("Serve it{}:\n{}{}", how, power_limit_text(plan), launch_text(steps, "  "));
}

std::string steps_text(const Plan& plan) {
  const auto row = [](std::string label, const StepCost& step) {
    TextRow cells{std::move(label), formatted("{:.2f}", step.seconds * 1e3)};
    for (const double seconds : step.by_limit_s) cells.push_back(formatted("{:.2f}", seconds * 1e3));
    return cells;
  };
  TextRow header{"Milliseconds", "total"};
  header.insert(header.end(), limit_names.begin(), limit_names.end());
  return text_table({header, row(formatted("decode step of {:.0f}", plan.serving.batch), plan.decode),
                     row("one prompt alone", plan.prefill)},
                    "lrrrrr");
}

std::string decode_text(const Curves& curves) {
  std::vector<TextRow> rows{{"context"}};
  for (const DecodeCurve& curve : curves.decode) rows.front().push_back(formatted("x {}", curve.concurrency));
  for (std::size_t i = 0; i < curves.contexts.size(); ++i) {
    if (!std::has_single_bit(static_cast<unsigned>(curves.contexts[i])) && i + 1 < curves.contexts.size()) continue;
    rows.push_back({formatted("{}", curves.contexts[i])});
    for (const DecodeCurve& curve : curves.decode) rows.back().push_back(figure_text(curve.tokens_per_s[i]));
  }
  return text_table(rows, "rrrrrrrrrr");
}

std::string preset_name(const Candidate& row) { return printable(row.preset.empty() ? row.name : row.preset); }

std::string caveat_of(const Candidate& row) {
  if (row.serving->overloaded) return "overloaded";
  return row.context_lowered ? formatted("context {}", row.max_model_len) : "";
}

/// A preset's layouts that are blocked for one reason share a line, and so do the presets that are too small.
std::string blocked_text(const Comparison& comparison, bool every_reason) {
  using terminal::wrapped;
  std::string text;
  std::set<std::string> said;
  std::vector<std::string> too_small;
  for (const Candidate& row : comparison.rows) {
    if (row.serving || !said.insert(row.preset + row.reason).second) continue;
    if (row.status == Status::does_not_fit && !every_reason) {
      too_small.push_back(preset_name(row));
      continue;
    }
    const std::string layout =
        row.status != Status::does_not_fit && row.layout ? formatted(" at {} and the like", describe(*row.layout)) : "";
    text += wrapped("  ", formatted("{}{}: {}", preset_name(row), layout, row.reason));
  }
  if (too_small.empty()) return text;
  return text + wrapped("  ", "Too little memory in any layout (--all says how much): " + joined(too_small, ", "));
}

}  // namespace

std::string plan_text(const Plan& plan, const ConstantSet& constants, bool verbose) {
  return formatted("{}{}\n{}{}\n{}{}Check it:\n  {}\n", heading_text(plan, constants, load_name(plan.workload)),
                   serving_text(plan), plan.pools ? pools_text(plan) : "", memory_text(plan),
                   verbose ? steps_text(plan) + "\n" : "", commands_text(plan, constants, verbose), plan.measure);
}

std::string plans_text(const std::vector<Plan>& plans, const ConstantSet& constants, bool verbose) {
  const Plan& first = plans.front();
  const MeanLoad& shape = first.workload;
  std::vector<TextRow> rows{{shape.rate ? formatted("{}/s", shape.unit()) : "concurrency", "tok/s", "TPOT ms",
                             "likely range", "TTFT ms", "W", "J/token", "likely range", first.cost ? "cost/M" : ""}};
  std::string checks;
  for (const Plan& plan : plans) {
    const ByQuantity<double> values = quantities_of(plan);
    rows.push_back({formatted("{:g}", plan.workload.rate.value_or(plan.workload.concurrency)),
                    figure_text(values[Quantity::output_rate]), figure_text(values[Quantity::tpot]),
                    band_text(plan.bands[Quantity::tpot]),
                    plan.serving.overloaded ? "overloaded" : figure_text(values[Quantity::ttft]),
                    figure_text(values[Quantity::power]), figure_text(values[Quantity::j_per_token]),
                    band_text(plan.bands[Quantity::j_per_token]), plan.cost ? figure_text(plan.cost->total) : ""});
    checks += formatted("  {}\n", plan.measure);
  }
  const std::string lengths = formatted("{:.0f} + {:.0f} tokens", shape.input_len, shape.output_len);
  return formatted("{}{}{}\n{}\n{}Check it:\n{}", heading_text(first, constants, lengths),
                   text_table(rows, "rrrrrrrrr"), capacity_text(*std::ranges::max_element(plans, {}, &Plan::max_rate)),
                   memory_text(first), commands_text(first, constants, verbose), checks);
}

std::string curves_text(const Curves& curves) {
  std::vector<TextRow> prefill{{"prompt", "tok/s", "TTFT ms"}};
  for (const PrefillPoint& point : curves.prefill) {
    if (!std::has_single_bit(static_cast<unsigned>(point.prompt_tokens)) && &point != &curves.prefill.back()) continue;
    prefill.push_back(
        {formatted("{}", point.prompt_tokens), figure_text(point.tokens_per_s), figure_text(point.ttft_s * 1e3)});
  }
  const bool talks = curves.load.front().serving.later_ttft_s.has_value();
  std::vector<TextRow> load{
      {talks ? "conversations/s" : "req/s", "tok/s", "TPOT ms", "TTFT ms", "W", "J/token", "cost/M tokens"}};
  for (const LoadPoint& point : curves.load) {
    const Serving& serving = point.serving;
    load.push_back({figure_text(point.rate), figure_text(serving.output_tokens_per_s),
                    figure_text(serving.tpot_s * 1e3), figure_text(quantities_of(serving)[Quantity::ttft]),
                    figure_text(serving.power_w), figure_text(serving.j_per_token()),
                    point.cost ? figure_text(point.cost->total) : "-"});
  }
  return formatted(
      "\nDecode tok/s in total, by concurrency (- where that many cannot run at once)\n{}\nPrefill\n{}\nLoad\n{}",
      decode_text(curves), text_table(prefill, "rrr"), text_table(load, "rrrrrrr"));
}

std::string compare_text(const Comparison& comparison, const Inputs& inputs, bool every_layout) {
  const bool priced = inputs.request.price_per_kwh || inputs.request.price_per_gpu_hour;
  const bool one_preset = inputs.request.preset || inputs.request.box || inputs.request.gpu;
  std::vector<TextRow> ranked{
      {"preset", "GPUs", "layout", "tok/s", "TPOT ms", "TTFT ms", "J/token", priced ? "cost/M" : ""}};
  for (const Candidate& row : comparison.rows) {
    if (row.serving && (row.best || every_layout || one_preset)) {
      const ByQuantity<double> values = quantities_of(*row.serving);
      const std::string limit = row.power_limit_w ? formatted(" at {:g} W", *row.power_limit_w) : "";
      ranked.push_back({preset_name(row) + limit + (row.departures.empty() ? "" : " *"), formatted("{}", *row.gpus),
                        describe(*row.layout), figure_text(values[Quantity::output_rate]),
                        figure_text(values[Quantity::tpot]), figure_text(values[Quantity::ttft]),
                        figure_text(values[Quantity::j_per_token]), row.cost ? figure_text(row.cost->total) : "",
                        caveat_of(row)});
    }
  }
  std::string text = formatted("{}; {}; {} constants\n\n", model_heading(inputs.model), load_name(comparison.workload),
                               printable(inputs.constants.name));
  if (ranked.size() > 1) {
    text += text_table(ranked, "lrlrrrrrl");
    if (std::ranges::any_of(ranked, [](const TextRow& row) { return row.back().starts_with("context"); })) {
      text += "  context N: the model's own does not fit, so it takes --max-model-len N.\n";
    }
    if (std::ranges::any_of(ranked, [](const TextRow& row) { return row.front().ends_with('*'); })) {
      text += "  * outside what the constants were fitted on; `tokwatt plan` says how.\n";
    }
    const bool by_tpot = comparison.workload.rate.has_value();
    if (const auto& errors = inputs.constants.accuracy[by_tpot ? Quantity::tpot : Quantity::output_rate]) {
      text += formatted(
          "  Half of measured {} lay within {:.0f} % of the prediction, so rows closer than that are a tie.\n",
          by_tpot ? "TPOT" : "tok/s", 100 * errors->median);
    }
  }
  const std::string blocked = blocked_text(comparison, every_layout || one_preset);
  return blocked.empty() ? text : text + "\nBlocked\n" + blocked;
}

}  // namespace tokwatt::text
