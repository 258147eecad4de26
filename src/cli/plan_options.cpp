#include "cli/plan_options.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "cli/catalog_options.hpp"

namespace tokwatt::cli {

void add_plan_flags(Command& command, planner::Question& request, const std::vector<planner::Topic>& except) {
  constexpr std::array headings{"Model", "Hardware", "Layout", "Server", "Workload", "Prices", "Constants and catalog"};
  planner::for_each_flag(request, [&]<typename Field>(const planner::Flag& flag, Field& field) {
    if (std::find(except.begin(), except.end(), flag.topic) != except.end()) return;
    const std::string names = flag.alias.empty() ? flag.name() : formatted("{},{}", flag.name(), flag.alias);
    const std::string help(flag.help);
    command.group(headings.at(static_cast<std::size_t>(flag.topic)));
    if constexpr (std::is_same_v<Field, bool>) {
      command.flag(names, field, help);
    } else if constexpr (std::is_same_v<Field, std::vector<std::string>>) {
      command.repeated(names, field, help);
    } else if constexpr (std::is_same_v<Field, std::optional<std::string>>) {
      command.option(names, field, help);
    } else {
      command.option(names, field, {flag.low, flag.high}, help);
    }
  });
  command.group(headings.front())
      .accepted("--dtype", {"auto", "bfloat16", "float16", "half"},
                "vLLM's flag; all take two bytes, so it changes nothing");
}

planner::ConstantSet load_constants(const planner::Question& request) {
  const std::string name = request.constants.value_or("default");
  const bool like_a_file = name.find_first_of("./") != std::string::npos || std::filesystem::exists(name);
  planner::ConstantSet constants = planner::is_shipped_constants(name) || !like_a_file
                                       ? planner::shipped_constants(name)
                                       : planner::read_constants(read_file(name, 16 * mebibyte), printable(name));
  constants.apply(request.set);
  return constants;
}

planner::Inputs load_inputs(const planner::Question& request) {
  if (!request.model)
    throw InputError(
        "no model is chosen. Pass --model with an id (`tokwatt catalog models` lists them) or a config.json.");
  planner::Inputs inputs{
      .request = request, .catalog = load_catalog(request.catalog, request.set), .constants = load_constants(request)};
  inputs.model = load_model(inputs.catalog, *request.model, planner::weights_of(request));
  return inputs;
}

}  // namespace tokwatt::cli
