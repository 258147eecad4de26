#include "text/recommend_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text_table.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/fleet.hpp"
#include "text/launch_text.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

using namespace planner;

constexpr std::array<std::string_view, pick_names.size()> pick_labels{"fewest GPUs", "least energy", "least cost"};

std::string milliseconds(std::optional<double> seconds) { return seconds ? figure_text(*seconds * 1e3) : "-"; }
std::string kilowatts(std::optional<double> watts) { return watts ? figure_text(*watts / 1e3) : "-"; }

std::string heading_text(const Inputs& inputs, const Goal& goal, const MeanLoad& workload) {
  std::vector<std::string> limits;
  const auto add = [&](const char* label, std::optional<double> limit_s) {
    if (limit_s) limits.push_back(formatted("{} within {:g} ms", label, *limit_s * 1e3));
  };
  add("TTFT", goal.limits.ttft_s);
  add("TPOT", goal.limits.tpot_s);
  add("the whole answer", goal.limits.e2e_s);
  const bool formats = goal.levers.varies(Lever::weights);
  return formatted(
      "{}{}; {}; {} constants{}\n{} for {:g} % of requests, with {:g} % headroom\n{}", printable(inputs.model.name),
      formats ? "" : formatted(" in {}", catalog::name_of(inputs.model.format)), load_name(workload),
      printable(inputs.constants.name), inputs.constants.simulated ? " (SIMULATED)" : "", joined(limits, " and "),
      100 * goal.attainment, 100 * goal.headroom,
      goal.power_budget_w ? formatted("Within {} at a PUE of {:g}\n", power_text(*goal.power_budget_w), goal.pue) : "");
}

std::string picked_for(const Recommendation& result, const Goal& goal, std::size_t place) {
  std::vector<std::string> labels;
  for (std::size_t kind = 0; kind < pick_labels.size(); ++kind) {
    if (result.picks.at(kind) != place) continue;
    const bool beside_facility =
        pick_labels.at(kind) == "least energy" && goal.asks_of_facility() && !result.by_facility;
    labels.emplace_back(beside_facility ? "least GPU energy" : pick_labels.at(kind));
  }
  return joined(labels, ", ");
}

/// Why a row is shown, other than as the best of its GPU.
std::string remark_on(const Recommendation& result, const Goal& goal, std::size_t place) {
  if (std::string picked = picked_for(result, goal, place); !picked.empty()) return picked;
  if (goal.levers.any_varies() && result.at_checkpoint_precision == place) return "no lower precision";
  if (goal.levers.any_varies() && result.with_measurements == place) return "best measured";
  return result.options[place].frontier ? "trade-off" : "";
}

bool has_one_gpu(const Recommendation& result) { return std::ranges::count(result.options, true, &Option::best) == 1; }

struct Column {
  std::string heading;
  char alignment;
  bool shown;
  std::function<std::string(const Option&)> cell;
};

std::vector<Column> columns_for(const Goal& goal, const Recommendation& result) {
  const Levers& levers = goal.levers;
  // The levers take the room of the latencies, which every row keeps anyway.
  const bool roomy = !levers.any_varies();
  const std::string tail = formatted("p{:g}", 100 * goal.attainment);
  // One GPU's rows may differ in nothing but their layouts.
  const bool short_setup = !goal.list_all && !has_one_gpu(result);
  using Row = const Option&;
  // clang-format off
  std::vector<Column> columns{
      {"GPUs", 'r', true, [](Row row) { return formatted("{}{}", row.screened ? "~" : "", row.gpus); }},
      {"GPU", 'l', true, [](Row row) { return printable(row.gpu) + (row.departures.empty() ? "" : " *") + (row.handicaps.empty() ? "" : " !"); }},
      {"engine", 'l', levers.varies(Lever::engine), [](Row row) { return std::string(engine_of(row.engine).key); }},
      {"weights", 'l', levers.varies(Lever::weights), [](Row row) { return std::string(catalog::name_of(row.weights)); }},
      {"KV", 'l', levers.varies(Lever::kv), [](Row row) { return std::string(catalog::name_of(row.kv)); }},
      {"MTP", 'r', levers.varies(Lever::mtp), [](Row row) { return std::to_string(row.mtp); }},
      {"limit W", 'r', levers.varies(Lever::power_limit), [](Row row) { return figure_text(row.power_limit_w); }},
      {"replicas", 'l', true, [short_setup](Row row) { return row.prefill && short_setup ? formatted("{} prefill + {} decode", row.prefill->workers, row.decode->workers) : setup_of(row); }},
      {result.workload.turns > 1 ? "max conv/s" : "max req/s", 'r', roomy, [](Row row) { return figure_text(row.max_rate); }},
      {"limited by", 'l', roomy, [](Row row) { return std::string(row.limited_by); }},
      {"TTFT " + tail, 'r', roomy, [](Row row) { return milliseconds(row.tail.ttft_s); }},
      {"TPOT " + tail, 'r', roomy, [](Row row) { return milliseconds(row.tail.tpot_s); }},
      {"GPU kW", 'r', true, [](Row row) { return kilowatts(row.power_w); }},
      {"facility kW", 'r', goal.asks_of_facility(), [](Row row) { return row.facility ? (row.facility->counts_hosts ? "" : ">") + kilowatts(row.facility->power_w) : "-"; }},
      {"J/token", 'r', true, [&](Row row) { return figure_text(result.j_per_token(row.power_w)); }},
      {"cost/h", 'r', result.picks.back().has_value(), [](Row row) { return figure_text(row.cost_per_hour); }},
      {"evidence", 'l', true, [](Row row) { return std::string(name_of(row.evidence.support)); }}};
  // clang-format on
  std::erase_if(columns, [](const Column& column) { return !column.shown; });
  return columns;
}

std::string footnotes_text(const std::vector<const Option*>& shown, const Goal& goal) {
  std::vector<std::string> notes{
      "  evidence: runs with this engine, GPU and format (measured), this engine and GPU (related), or none\n"};
  const auto add = [&](bool applies, const std::string& mark, const std::string& text) {
    const std::string note = terminal::wrapped("  " + mark + " ", text);
    if (applies && std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
  };
  for (const Option* option : shown) {
    add(!option->departures.empty(), "*", "outside what the planner's constants were fitted on");
    add(option->screened, "~", "sized roughly, as another option beats it");
    add(goal.asks_of_facility() && option->facility && !option->facility->counts_hosts, ">",
        "GPUs only, as the node's power rating is unknown; --host-power gives the rest");
  }
  for (const Option* option : shown) {
    for (const std::string& handicap : option->handicaps) add(true, "!", printable(option->gpu) + ": " + handicap);
  }
  return joined(notes, "");
}

std::string table_text(const Goal& goal, const Recommendation& result) {
  const std::vector<Option>& options = result.options;
  const bool one_gpu = has_one_gpu(result);
  const std::vector<Column> columns = columns_for(goal, result);
  std::vector<TextRow> rows(1);
  std::string alignment;
  for (const Column& column : columns) {
    rows.front().push_back(column.heading);
    alignment += column.alignment;
  }
  std::vector<const Option*> shown;
  for (std::size_t place = 0; place < options.size(); ++place) {
    const Option& option = options[place];
    const std::string remark = remark_on(result, goal, place);
    constexpr std::size_t enough_of_one_gpu = 6;
    if (!goal.list_all && remark.empty() && !option.best && !(one_gpu && place < enough_of_one_gpu)) continue;
    shown.push_back(&option);
    TextRow& row = rows.emplace_back();
    for (const Column& column : columns) row.push_back(column.cell(option));
    row.push_back(remark);
  }
  std::string text = text_table(rows, alignment) + footnotes_text(shown, goal);
  if (!goal.list_all && result.candidates > shown.size()) {
    text +=
        formatted("  Of {} candidates, {} were simulated. --all lists more.\n", result.candidates, result.simulated);
  }
  if (!result.picks.back()) {
    text += goal.price_per_gpu_hour.empty()
                ? "  For the least cost, give prices: --price h100-sxm=2.5,l40s=0.9 --price-per-kwh 0.15\n"
                : "  There is no least cost, since no GPU that has a --price qualifies.\n";
  }
  return text;
}

std::string settings_text(const Option& option) {
  std::string text = formatted("{} with {} weights and a KV cache in {}", engine_of(option.engine).name,
                               catalog::name_of(option.weights), catalog::name_of(option.kv));
  if (option.mtp > 0) text += formatted(", MTP {}", option.mtp);
  if (option.power_limit_w) text += formatted(", each GPU limited to {:g} W", *option.power_limit_w);
  if (!option.prefill)
    return formatted("{}, as {} of {}.", text,
                     option.replicas == 1 ? "1 replica" : formatted("{} replicas", option.replicas),
                     describe(option.layout));
  return formatted("{}, as separate pools: {}.", text, setup_of(option));
}

std::string commands_text(const Option& option, bool verbose) {
  constexpr std::size_t most_steps = 4;
  const bool several = option.replicas > 1;
  std::string text = formatted("  Serve {}:\n", several ? "each" : "it");
  if (option.limit_command) text += formatted("    {}\n", *option.limit_command);
  if (verbose || option.launch.size() <= most_steps) {
    text += launch_text(option.launch, "    ");
  } else {
    text += formatted("    # It takes {} commands. This prints them, as --verbose does:\n    {}\n",
                      option.launch.size(), plan_command(option.flags));
  }
  return text + formatted("  Check {}:\n    {}\n", several ? "one" : "it", option.measure);
}

std::string billed_text(const Recommendation& result, const Question& prices) {
  if (!prices.price_per_kwh) return "the GPUs' time alone";
  const std::string energy = result.by_facility ? "the facility's electricity" : "the GPUs' electricity";
  return prices.price_per_gpu_hour ? "the GPUs' time and " + energy : energy + " alone";
}

std::string pick_text(const Recommendation& result, const Goal& goal, std::size_t place, bool verbose) {
  const Option& option = result.options[place];
  std::string text =
      formatted("\nFor the {}: {} x {}{}\n", picked_for(result, goal, place), option.gpus, printable(option.gpu_name),
                option.power_w ? ", drawing " + power_text(*option.power_w) : "");
  const auto say = [&](const std::string& sentences) { text += terminal::wrapped("  ", sentences); };
  say(settings_text(option));
  const auto& band = option.max_rate_band;
  say(formatted("Allowed up to {} {}/s{}. Mean TTFT {} ms and TPOT {} ms, at {} tok/s per GPU.",
                figure_text(option.max_rate), result.workload.unit(),
                band ? formatted(" (likely {} to {})", figure_text(band->low), figure_text(band->high)) : "",
                milliseconds(option.mean.ttft_s), milliseconds(option.mean.tpot_s),
                figure_text(result.output_tokens_per_s() / option.gpus)));
  if (option.cached_share >= 0.005)
    say(formatted("{:.0f} % of prompt tokens come from the prefix cache.", 100 * option.cached_share));
  if (const auto& boxes = option.boxes; boxes && !goal.host_power_w) {
    say(formatted("In {} rated at {}, with all but the GPUs at that rating: {} at the wall, or {} J/token.",
                  boxes->count == 1 ? "a node" : formatted("{} nodes", boxes->count), power_text(boxes->rated_w),
                  power_text(boxes->power_w), figure_text(result.j_per_token(boxes->power_w))));
  }
  if (const auto& facility = option.facility; facility && goal.asks_of_facility()) {
    say(formatted("The facility draws {0}{1}, and {0}{2} with every GPU at its limit.",
                  facility->counts_hosts ? "" : "over ", power_text(facility->power_w), power_text(facility->peak_w)));
  }
  if (option.cost_per_hour) {
    say(formatted("Costs {} an hour, or {} per million output tokens, for {}.", figure_text(option.cost_per_hour),
                  figure_text(result.cost_per_million_tokens(option)), billed_text(result, option.flags)));
  }
  say("Evidence: " + option.evidence.summary);
  return text + commands_text(option, verbose);
}

std::string blocked_text(const Recommendation& result, const Question& request, bool verbose) {
  constexpr std::size_t few = 3;
  const std::vector<Blocked>& rows = result.blocked;
  if (!verbose && !result.options.empty() && rows.size() > few) {
    const auto over_budget = std::ranges::count(rows, Status::over_budget, &Blocked::status);
    return formatted("\n{} other GPUs have no option{}. --verbose says why.\n", rows.size(),
                     over_budget > 0 ? formatted(", {} of them for the budget", over_budget) : "");
  }
  if (rows.empty()) return "";
  std::string text = "\nBlocked\n";
  for (const Blocked& row : rows) {
    text += formatted(
        "  {}: {}{}\n", printable(row.gpu), row.reason,
        row.narrower_weights ? formatted("; it fits with --weights {}", catalog::name_of(*row.narrower_weights)) : "");
  }
  return request.gpu ? text : text + "  These are the presets' sizes; --gpu ID tries up to four nodes of one GPU.\n";
}

std::string untried_text(const Recommendation& result) {
  if (result.not_tried.empty()) return "";
  std::vector<std::string> what;
  std::vector<std::string> flags;
  for (const UntriedLever& untried : result.not_tried) {
    what.push_back(untried.message);
    flags.push_back(flag_of(untried.lever).name() + " any");
  }
  return "\n" + terminal::wrapped("Not tried: ", joined(what, ", ") + ". To try them, add") + "  " +
         joined(flags, " ") + "\n";
}

}  // namespace

std::string recommend_text(const Inputs& inputs, const Goal& goal, const Recommendation& result, bool verbose) {
  std::string text = heading_text(inputs, goal, result.workload);
  if (result.answer) text += pick_text(result, goal, *result.answer, verbose) + "\n" + table_text(goal, result);
  for (std::size_t place = 0; place < result.options.size(); ++place) {
    if (place != result.answer && !picked_for(result, goal, place).empty())
      text += pick_text(result, goal, place, verbose);
  }
  return text + blocked_text(result, inputs.request, verbose) + untried_text(result);
}

}  // namespace tokwatt::text
