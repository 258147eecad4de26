#include "planner/search/levers.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/values.hpp"
#include "catalog/format.hpp"
#include "planner/engines/engine.hpp"

namespace tokwatt::planner {
namespace {

// clang-format off
constexpr std::array<Flag, all_levers.size()> lever_flags{
    Flag{Topic::server, "engine", "", "vllm (default), sglang or trtllm"},
    Flag{Topic::model, "weights", "--quantization", "Formats (default: the checkpoint's); any adds fp8 and the GPU's 4-bit one"},
    Flag{Topic::model, "kv", "--kv-cache-dtype", "Formats of the KV cache (default: the checkpoint's, or bf16); any adds fp8"},
    Flag{Topic::model, "mtp", "", "Tokens drafted each step (default: 0); any is 0 to 3"},
    Flag{Topic::hardware, "power_limit", "", "Watts for each GPU, or shares of its rating; any is 100%,85%,70%,60%"},
    Flag{Topic::server, "serving", "", "aggregated (default), or disaggregated for separate prefill and decode pools"}};
// clang-format on

bool is_plain(Lever lever, const std::string& value) { return lever != Lever::serving && !value.ends_with('%'); }

/// In one spelling, so that a value that is listed twice is tried once.
std::string checked_value(Lever lever, const std::string& value) {
  const Flag& flag = flag_of(lever);
  if (lever == Lever::engine) return std::string(engine_named(value).key);
  if (lever == Lever::weights || lever == Lever::kv)
    return value == "auto" ? value : std::string(catalog::name_of(catalog::format_named(value)));
  if (lever == Lever::serving) {
    choice_for(flag.name(), value, {"aggregated", "disaggregated"});
  } else if (lever == Lever::power_limit) {
    if (value.ends_with('%')) return formatted("{:g}%", 100 * fraction_for(flag.name(), value, {0.2, 1}));
    return formatted("{:g}", watts_for(flag.name(), value));
  } else {
    Question scratch;
    set_field(scratch, flag.key, value);
    return std::to_string(*scratch.mtp);
  }
  return value;
}

}  // namespace

const Flag& flag_of(Lever lever) { return lever_flags.at(static_cast<std::size_t>(lever)); }

void Levers::set(Lever lever, const std::string& text, Question& request) {
  std::vector<std::string>& values = values_.at(static_cast<std::size_t>(lever));
  values.clear();
  const std::vector<std::string> words = comma_separated(text);
  if (std::any_of(words.begin(), words.end(), [](const std::string& word) { return lower_case(word) == "any"; })) {
    if (words.size() > 1) throw InputError(formatted("{} takes a list or any, not both.", flag_of(lever).name()));
    values = {"any"};
    return;
  }
  for (const std::string& word : words) {
    std::string value = checked_value(lever, word);
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(std::move(value));
  }
  if (values.empty()) throw InputError(formatted("{} needs a value, a list or any.", flag_of(lever).name()));
  // A model whose format is unknown can be read only in one that is named.
  if (lever == Lever::weights) request.weights = values.front();
  if (values.size() > 1 || !is_plain(lever, values.front())) return;
  set_field(request, flag_of(lever).key, values.front());
  values.clear();
}

bool Levers::any_varies() const {
  return std::any_of(all_levers.begin(), all_levers.end(), [&](Lever lever) { return varies(lever); });
}

std::vector<std::string> Levers::words_with(Question request) const {
  if (!values(Lever::weights).empty()) request.weights.reset();
  std::vector<std::string> words = words_of(request);
  for (const Lever lever : all_levers) {
    if (!values(lever).empty()) words.insert(words.end(), {flag_of(lever).name(), joined(values(lever), ",")});
  }
  return words;
}

double watts_for(const std::string& flag, const std::string& text) {
  std::string number = text;
  std::erase(number, ' ');
  double unit_w = 1;
  for (const auto& [suffix, watts] :
       {std::pair<std::string_view, double>{"MW", 1e6}, {"kW", 1e3}, {"kw", 1e3}, {"KW", 1e3}, {"W", 1}, {"w", 1}}) {
    if (!number.ends_with(suffix)) continue;
    number.resize(number.size() - suffix.size());
    unit_w = watts;
    break;
  }
  constexpr double most_w = 1e11;
  const std::optional<double> value = parse_number(number);
  if (!value || !(*value * unit_w >= 1 && *value * unit_w <= most_w))
    throw InputError(formatted("{} takes a power, such as 500W, 200kW or 1.5MW, not '{}'.", flag, printable(text)));
  return *value * unit_w;
}

}  // namespace tokwatt::planner
