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
    if (!value.ends_with('%')) return formatted("{:g}", watts_for(flag.name(), value));
    return formatted("{:g}%", number_for(flag.name() + " in percent", value.substr(0, value.size() - 1), {20, 100}));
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

}  // namespace tokwatt::planner
