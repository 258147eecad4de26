#include "base/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <sstream>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt {
namespace {

/// As in vLLM, 32k is 32,000 and 32K is 32,768.
std::string without_multiplier(const std::string& text) {
  constexpr std::array factors{1e3, 1024.0, 1e6, 1048576.0};
  const std::size_t kind = text.empty() ? std::string::npos : std::string_view("kKmM").find(text.back());
  const auto value = kind == std::string::npos ? std::nullopt : parse_number(text.substr(0, text.size() - 1));
  return value ? formatted("{:.10g}", *value * factors.at(kind)) : text;
}

}  // namespace

double number_for(const std::string& flag, const std::string& text, Range range) {
  const std::optional<double> value = parse_number(text);
  if (!value || *value < range.low || *value > range.high) {
    throw InputError(formatted("{} takes a number from {:.10g} to {:.10g}, not '{}'.", flag, range.low, range.high,
                               printable(text)));
  }
  return *value;
}

int whole_number_for(const std::string& flag, const std::string& text, Range range) {
  const double value = number_for(flag, without_multiplier(text), range);
  if (value != std::floor(value))
    throw InputError(formatted("{} takes a whole number, not '{}'.", flag, printable(text)));
  return static_cast<int>(value);
}

double seconds_for(const std::string& flag, const std::string& text, Range range) {
  constexpr std::array units_s{1.0, 60.0, 3600.0, 86400.0, 604800.0};
  const std::size_t unit = text.empty() ? std::string::npos : std::string_view("smhdw").find(text.back());
  const std::optional<double> count = parse_number(unit == std::string::npos ? text : text.substr(0, text.size() - 1));
  const double seconds = count.value_or(0) * (unit == std::string::npos ? 1 : units_s.at(unit));
  if (count && seconds >= range.low && seconds <= range.high) return seconds;
  throw InputError(formatted("{} takes from {:.10g} to {:.10g} seconds, or a time such as 15m, 2h or 7d, not '{}'.",
                             flag, range.low, range.high, printable(text)));
}

double fraction_for(const std::string& flag, const std::string& text, Range range) {
  const bool percent = text.ends_with('%');
  const std::optional<double> value = parse_number(percent ? text.substr(0, text.size() - 1) : text);
  const double fraction = value.value_or(0) / (percent ? 100 : 1);
  if (!value || fraction < range.low || fraction > range.high) {
    throw InputError(formatted("{} takes a share from {:g}% to {:g}%, with its % sign or as a fraction, not '{}'.",
                               flag, 100 * range.low, 100 * range.high, printable(text)));
  }
  return fraction;
}

std::uint64_t seed_for(const std::string& flag, const std::string& text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0') {
    throw InputError(formatted("{} takes a whole number from 0 to 2^64 - 1, not '{}'.", flag, printable(text)));
  }
  return value;
}

bool switch_for(const std::string& flag, const std::string& text) {
  return choice_for(flag, lower_case(text), {"true", "false", "yes", "no", "on", "off", "1", "0"}) % 2 == 0;
}

std::size_t choice_for(const std::string& flag, const std::string& text, const std::vector<std::string>& allowed) {
  const auto found = std::find(allowed.begin(), allowed.end(), text);
  if (found != allowed.end()) return found - allowed.begin();
  throw InputError(formatted("{} takes one of {}, not '{}'.", flag, joined(allowed, ", "), printable(text)));
}

std::vector<std::string> comma_separated(const std::string& text) {
  constexpr const char* space = " \t\r\n";
  if (text.empty()) return {text};
  std::vector<std::string> words;
  std::istringstream rest(text);
  for (std::string word; std::getline(rest, word, ',');) {
    word.erase(word.find_last_not_of(space) + 1);
    words.push_back(word.erase(0, word.find_first_not_of(space)));
  }
  return words;
}

std::vector<std::string> comma_separated(const std::vector<std::string>& texts) {
  return texts.empty() ? texts : comma_separated(joined(texts, ","));
}

std::vector<std::pair<std::string, std::string>> pairs_for(const std::string& flag,
                                                           const std::vector<std::string>& texts) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& pair : comma_separated(texts)) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == pair.size()) {
      throw InputError(formatted("{} takes NAME=VALUE pairs, as in gpu=h100-sxm, not '{}'.", flag, printable(pair)));
    }
    std::string& name = pairs.emplace_back(pair.substr(0, equals), pair.substr(equals + 1)).first;
    std::replace(name.begin(), name.end(), '-', '_');
  }
  return pairs;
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

}  // namespace tokwatt
