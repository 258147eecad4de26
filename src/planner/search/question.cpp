#include "planner/search/question.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/values.hpp"
#include "workload/lengths.hpp"

namespace tokwatt::planner {
namespace {

void read(const Flag& flag, std::string_view text, bool& field) {
  if (text != "true" && text != "false" && text != "1" && text != "0") {
    throw InputError(formatted("{} is a switch: give true or false, not '{}'.", flag.name(), printable(text)));
  }
  field = text == "true" || text == "1";
}

void read(const Flag& flag, std::string_view text, std::optional<double>& field) {
  field = flag.key == "power_limit" ? watts_for(flag.name(), std::string(text)) : parse_number(text);
  if (!field || *field < flag.low || *field > flag.high) {
    throw InputError(
        formatted("{} takes a number from {} to {}, not '{}'.", flag.name(), flag.low, flag.high, printable(text)));
  }
}

void read(const Flag& flag, std::string_view text, std::optional<int>& field) {
  std::optional<double> number;
  read(flag, text, number);
  if (*number != std::floor(*number))
    throw InputError(formatted("{} takes a whole number, not {}.", flag.name(), *number));
  field = static_cast<int>(*number);
}

void read(const Flag& flag, std::string_view text, Drawn& field) {
  if (text.find(':') == std::string_view::npos) {
    field = whole_number_for(flag.name(), std::string(text), {flag.low, flag.high});
    return;
  }
  workload::Counted counted = flag.key == "turns" ? workload::counted_turns : workload::Counted{};
  counted.least = static_cast<int>(flag.low);
  field = static_cast<int>(std::lround(workload::parse_lengths(text, flag.name(), counted).mean()));
  field.distribution = text;
}

void read(const Flag&, std::string_view text, std::optional<std::string>& field) { field = std::string(text); }
void read(const Flag&, std::string_view text, std::vector<std::string>& field) { field.emplace_back(text); }

std::vector<std::string> texts(bool field) {
  return field ? std::vector<std::string>{"true"} : std::vector<std::string>{};
}
std::vector<std::string> texts(const std::vector<std::string>& field) { return field; }
template <typename Value>
std::vector<std::string> texts(const std::optional<Value>& field) {
  return field ? std::vector<std::string>{formatted("{}", *field)} : std::vector<std::string>{};
}
std::vector<std::string> texts(const Drawn& field) {
  return field.distribution.empty() ? texts<int>(field) : std::vector{field.distribution};
}

}  // namespace

std::string Flag::name() const {
  std::string dashed = formatted("--{}", key);
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  return dashed;
}

void set_field(Question& request, std::string_view key, std::string_view text) {
  std::string wanted(key);
  std::replace(wanted.begin(), wanted.end(), '-', '_');
  bool found = false;
  for_each_flag(request, [&](const Flag& flag, auto& field) {
    if (flag.key != wanted) return;
    read(flag, text, field);
    found = true;
  });
  if (!found)
    throw InputError(formatted("'{}' is not a flag of `tokwatt plan`. See `tokwatt plan --help`.", printable(key)));
}

std::vector<std::string> words_of(const Question& request) {
  std::vector<std::string> words;
  for_each_flag(request, [&](const Flag& flag, const auto& field) {
    for (const std::string& text : texts(field)) {
      words.push_back(flag.name());
      if constexpr (!std::is_same_v<decltype(field), const bool&>) words.push_back(text);
    }
  });
  return words;
}

Question overlaid(Question base, const Question& changes) {
  for_each_flag(changes, [&](const Flag& flag, const auto& field) {
    for (const std::string& text : texts(field)) set_field(base, flag.key, text);
  });
  return base;
}

}  // namespace tokwatt::planner
