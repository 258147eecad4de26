#include "cli/plan_options.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "calibrate/planner_files.hpp"
#include "cli/hub.hpp"
#include "replay/files.hpp"

namespace tokwatt::cli {

void add_plan_flags(Command& command, planner::Question& request, const std::vector<planner::Topic>& except,
                    LoadLists* loads, const std::vector<std::string_view>& except_keys) {
  constexpr std::array headings{"Model",
                                "Hardware",
                                "Layout",
                                "Server",
                                "Workload",
                                "Prices",
                                "Constants and catalog",
                                "Separate prefill and decode pools"};
  planner::for_each_flag(request, [&]<typename Field>(const planner::Flag& flag, Field& field) {
    if (std::find(except.begin(), except.end(), flag.topic) != except.end()) return;
    if (std::ranges::find(except_keys, flag.key) != except_keys.end()) return;
    const std::string names = flag.alias.empty() ? flag.name() : formatted("{},{}", flag.name(), flag.alias);
    const std::string help(flag.help);
    command.group(headings.at(static_cast<std::size_t>(flag.topic)));
    if (loads != nullptr && (flag.key == "rate" || flag.key == "concurrency")) {
      command.option(names, flag.key == "rate" ? loads->rates : loads->concurrencies, help + "; several, with commas");
    } else if constexpr (std::is_same_v<Field, bool>) {
      command.flag(names, field, help);
    } else if constexpr (std::is_same_v<Field, std::vector<std::string>>) {
      command.repeated(names, field, help);
    } else if constexpr (std::is_same_v<Field, std::optional<std::string>>) {
      command.option(names, field, help);
    } else if (std::is_same_v<Field, planner::Drawn> || flag.key == "power_limit") {
      command.parsed(
          names, [&request, key = flag.key](const std::string& text) { planner::set_field(request, key, text); }, help);
    } else if constexpr (!std::is_same_v<Field, planner::Drawn>) {
      command.option(names, field, {flag.low, flag.high}, help);
    }
  });
  command.group(headings.front())
      .accepted("--dtype", {"auto", "bfloat16", "float16", "half"},
                "vLLM's flag; all take two bytes, so it changes nothing");
}

std::vector<planner::Question> LoadLists::questions(const planner::Question& request) const {
  constexpr std::size_t most_loads = 1000;
  if (!rates && !concurrencies) return {request};
  const char* key = rates ? "rate" : "concurrency";
  const std::vector<std::string> words = comma_separated(rates ? *rates : *concurrencies);
  if (words.empty() || words.size() > most_loads)
    throw InputError(formatted("--{} takes from 1 to {} values, separated by commas.", key, most_loads));
  std::vector<planner::Question> asked;
  for (const std::string& word : words) {
    planner::set_field(asked.emplace_back(request), key, word);
    if (rates && concurrencies) planner::set_field(asked.back(), "concurrency", *concurrencies);
  }
  return asked;
}

planner::Inputs plan_inputs(const planner::Question& request) {
  const calibrate::Files files = hub_files(calibrate::load_catalog(request.catalog, {}), request.model.value_or(""));
  planner::Inputs inputs = calibrate::load_inputs(request, files);
  if (!request.trace) return inputs;
  replay::Contents contents = replay::read_trace_at(*request.trace, {.api = load::Api::chat});
  for (workload::TraceEntry& entry : contents.trace) {
    if (!entry.prompt) continue;
    entry.input_tokens = static_cast<int>(contents.prompts[*entry.prompt].bytes() / workload::usual_bytes_per_token);
    entry.prompt.reset();
  }
  workload::Spec spec;
  spec.trace = std::move(contents.trace);
  inputs.trace = std::make_shared<const workload::Spec>(std::move(spec));
  std::ranges::copy(contents.warnings, std::back_inserter(inputs.model.warnings));
  return inputs;
}

}  // namespace tokwatt::cli
