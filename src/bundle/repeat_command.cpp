#include "bundle/repeat_command.hpp"

#include "base/json.hpp"
#include "base/json_node.hpp"
#include "base/shell.hpp"
#include "tune/trial.hpp"

namespace tokwatt::bundle {
namespace {

std::vector<std::string> tune_words(const tune::Registration& search, bool demo) {
  CommandWords command{{"tokwatt", "tune"}};
  if (!demo) command.add("--serve", command_line(search.space.serve));
  for (const tune::Varied& one : search.space.varied)
    command.words.push_back(
        formatted("--vary={}{}{}", one.name, one.values.empty() ? "" : "=", joined(one.values, ",")));
  if (!search.space.limit_range.empty()) command.add("--power-limit", search.space.limit_range);
  command.add("--budget", search.rules.budget_s);
  command.add("--trials", search.rules.trials);
  command.add("--repeats", search.rules.repeats);
  return command.words;
}

}  // namespace

std::optional<std::string> repeat_command(const RunInfo& info, const std::string& protocol_file) {
  Json flags = parse_json(info.settings_asked_json, "the run's flags");
  const bool study = info.protocol_json != "{}";
  if (!flags.is_object() || (flags.empty() && !study)) return std::nullopt;
  if (info.seed) flags["--seed"] = std::to_string(*info.seed);
  std::vector<std::string> words{"tokwatt", "measure"};
  if (study) words = {"tokwatt", "study", "run", protocol_file};
  if (const auto search = tune::registration_of(info)) words = tune_words(*search, flags.contains("--demo"));
  for (const JsonNode& entry : JsonNode(flags).children()) {
    const std::string flag(entry.key());
    const std::vector<std::string> values = entry ? entry.words() : std::vector<std::string>{"(not stored)"};
    if (values.empty()) words.push_back(flag);
    for (const std::string& value : values) {
      // A switch takes its value only after a sign, and any other flag would take one with a dash for the next flag.
      if (value == "false" || value.starts_with('-')) {
        words.push_back(formatted("{}={}", flag, value));
      } else {
        words.insert(words.end(), {flag, value});
      }
    }
  }
  return command_line(words);
}

}  // namespace tokwatt::bundle
