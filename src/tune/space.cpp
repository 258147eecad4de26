#include "tune/space.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"

namespace tokwatt::tune {
namespace {

constexpr int most_variants = 1024;
constexpr int most_limits = 600;
constexpr double limit_step = 1.01;

/// At the commas outside brackets, so that a value may be JSON.
Words values_in(const std::string& list) {
  Words values(1);
  int depth = 0;
  for (const char letter : list) {
    depth += letter == '{' || letter == '[' ? 1 : letter == '}' || letter == ']' ? -1 : 0;
    if (letter == ',' && depth <= 0) {
      values.emplace_back();
    } else if (letter != ' ' || !values.back().empty()) {
      values.back() += letter;
    }
  }
  return values;
}

Varied one_varied(const std::string& text, const Words& command) {
  const std::size_t equals = text.find('=');
  Varied varied{.name = text.substr(0, equals)};
  varied.flag = varied.name.starts_with('-') ? varied.name : "--" + varied.name;
  if (varied.name.find_first_not_of('-') == std::string::npos || varied.name.find_first_of(" ,") != std::string::npos)
    throw InputError(formatted("--vary takes FLAG=A,B, or FLAG alone for a switch, not '{}'.", printable(text)));
  if (equals == std::string::npos) return varied;

  const std::string shown = printable(varied.name);
  for (const std::string& value : values_in(text.substr(equals + 1))) {
    if (value.empty()) throw InputError(formatted("--vary {} has an empty value.", shown));
    if (const Words words{varied.flag, value}; without_secrets(words) != words)
      throw InputError(formatted("--vary {} looks like a secret, and its values would be stored.", shown));
    if (value != value_of(command, varied.flag) && std::ranges::count(varied.values, value) == 0)
      varied.values.push_back(value);
  }
  if (varied.values.empty()) throw InputError(formatted("--vary {} has only the value that --serve gives it.", shown));
  return varied;
}

bool has_too_many(const std::vector<Varied>& varied) {
  double variants = 1;
  for (const Varied& one : varied) variants *= one.choices();
  return variants > most_variants;
}

}  // namespace

int Space::variants() const {
  int count = 1;
  for (const Varied& one : varied) count *= one.choices();
  return count;
}

std::optional<double> Space::limit_w(int limit) const {
  return limits_w.empty() ? std::nullopt : std::optional(limits_w.at(limit));
}

std::vector<int> Space::choices_of(int variant) const {
  std::vector<int> choices;
  for (const Varied& one : varied) {
    choices.push_back(variant % one.choices());
    variant /= one.choices();
  }
  return choices;
}

int Space::flags_changed(int variant) const {
  return static_cast<int>(std::ranges::count_if(choices_of(variant), [](int choice) { return choice != 0; }));
}

Words Space::applied(Words command, int variant) const {
  const std::vector<int> choices = choices_of(variant);
  for (std::size_t at = 0; at < varied.size(); ++at) {
    if (choices[at] == 0) continue;
    const Varied& one = varied[at];
    one.values.empty() ? flip_switch(command, one.flag) : set_value(command, one.flag, one.values[choices[at] - 1]);
  }
  return command;
}

std::string Space::changes(int variant) const {
  const std::vector<int> choices = choices_of(variant);
  Words words;
  for (std::size_t at = 0; at < varied.size(); ++at) {
    if (choices[at] == 0) continue;
    const Varied& one = varied[at];
    if (one.values.empty() && has_flag(serve, one.flag)) words.emplace_back("without");
    words.push_back(one.flag);
    if (!one.values.empty()) words.push_back(one.values[choices[at] - 1]);
  }
  return command_line(words);
}

std::string Space::name(Candidate candidate) const {
  if (candidate == baseline()) return "baseline";
  Words parts;
  if (candidate.variant != 0) parts.push_back(changes(candidate.variant));
  if (!limits_w.empty()) parts.push_back(formatted("{:g} W", limits_w.at(candidate.limit)));
  return joined(parts, ", ");
}

void Space::add_limits(Range range_w, double found_w) {
  const double ratio = range_w.high / range_w.low;
  const int steps = static_cast<int>(std::ceil(std::log(ratio) / std::log(limit_step)));
  std::set<double> limits{range_w.low, range_w.high, found_w};
  for (int step = 1; step < steps; ++step) {
    const double limit_w = std::round(range_w.low * std::pow(ratio, static_cast<double>(step) / steps));
    limits.insert(std::clamp(limit_w, range_w.low, range_w.high));
  }
  limits_w.assign(limits.begin(), limits.end());
  found_limit = static_cast<int>(std::ranges::find(limits_w, found_w) - limits_w.begin());
}

std::vector<Varied> varied_from(const std::vector<std::string>& texts, const Words& command) {
  if (!texts.empty() && hides_added_flags(command)) {
    throw InputError(
        "--serve hands its command to a shell, so the server would never see the flags of --vary. Give the command "
        "itself, or a script that passes \"$@\" on to the server.");
  }
  std::vector<Varied> varied;
  Words flags;
  for (const std::string& text : texts) {
    const Varied& one = varied.emplace_back(one_varied(text, command));
    if (has_flag(flags, one.flag)) throw InputError(formatted("--vary names {} twice.", printable(one.flag)));
    flags.push_back(one.flag);
  }
  if (has_too_many(varied))
    throw InputError(formatted("--vary gives more than the limit of {} combinations. Vary less.", most_variants));
  return varied;
}

Range limit_range_from(const std::string& text) {
  const std::size_t colon = text.find(':');
  const auto watts = [](const std::string& word) {
    return number_for("--power-limit", formatted("{}", watts_for("--power-limit", word)), {20, 5000});
  };
  const Range range{watts(text.substr(0, colon)), watts(colon == std::string::npos ? text : text.substr(colon + 1))};
  if (range.low > range.high) throw InputError("--power-limit takes LOW:HIGH in watts, with the lower first.");
  return range;
}

Json space_json(const Space& space) {
  Json varied = Json::array();
  for (const Varied& one : space.varied)
    varied.push_back({{"name", one.name}, {"flag", one.flag}, {"values", one.values}});
  return {{"serve", space.serve},
          {"vary", varied},
          {"limits_w", space.limits_w},
          {"found_limit", space.found_limit},
          {"limit_range", space.limit_range}};
}

Space stored_space(const Json& json) {
  Space space{.serve = json.at("serve").get<Words>()};
  for (const Json& one : json.at("vary"))
    space.varied.push_back({one.at("name"), one.at("flag"), one.at("values").get<Words>()});
  space.limits_w = json.at("limits_w").get<std::vector<double>>();
  space.found_limit = json.at("found_limit");
  space.limit_range = json.value("limit_range", "");
  if (has_too_many(space.varied) || space.top_limit() >= most_limits || space.found_limit < 0 ||
      space.found_limit > space.top_limit())
    throw InputError("the run is damaged: its search is past what tune can have made.");
  return space;
}

}  // namespace tokwatt::tune
