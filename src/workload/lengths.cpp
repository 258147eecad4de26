#include "workload/lengths.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::workload {
namespace {

constexpr double default_max_deviations = 6;

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// The distribution rounded to whole tokens, given that it lies from 1 to `high`.
Lengths tabulated(double high, const std::function<double(double)>& cdf) {
  const int last = static_cast<int>(std::min<double>(high, max_length_tokens));
  Lengths lengths{.low = 1, .cumulative = std::vector<double>(last)};
  const double below = cdf(0.5);
  const double kept = cdf(last + 0.5) - below;
  for (int tokens = 1; tokens <= last; ++tokens) lengths.cumulative[tokens - 1] = (cdf(tokens + 0.5) - below) / kept;
  return lengths;
}

std::optional<Lengths> named(std::string_view shape, const std::vector<double>& values) {
  const auto whole = [](double value) { return value >= 1 && value == std::floor(value); };
  if (shape == "fixed" && values.size() == 1 && whole(values[0])) return Lengths::fixed(static_cast<int>(values[0]));
  if (shape == "uniform" && values.size() == 2 && whole(values[0]) && whole(values[1]) && values[0] <= values[1]) {
    return Lengths::uniform(static_cast<int>(values[0]), static_cast<int>(values[1]));
  }
  const std::size_t parameters = shape == "exponential" ? 1 : 2;
  if (values.size() != parameters && values.size() != parameters + 1) return std::nullopt;
  const double mean = values.front();
  const double deviation = values[parameters - 1];
  const double high = values.size() > parameters ? values.back() : std::ceil(mean + default_max_deviations * deviation);
  if (mean < 1 || high < mean) return std::nullopt;
  if (shape == "exponential") return tabulated(high, [&](double x) { return -std::expm1(-x / mean); });
  if (shape == "normal") return tabulated(high, [&](double x) { return normal_cdf((x - mean) / deviation); });
  if (shape != "lognormal") return std::nullopt;
  const double sigma = std::sqrt(std::log1p(deviation * deviation / (mean * mean)));
  return tabulated(high, [&](double x) { return normal_cdf(std::log(x / mean) / sigma + sigma / 2); });
}

}  // namespace

Lengths Lengths::uniform(int low, int high) {
  Lengths lengths{.low = low, .cumulative = std::vector<double>(high - low + 1)};
  for (int step = 0; step <= high - low; ++step) lengths.cumulative[step] = (step + 1.0) / (high - low + 1);
  return lengths;
}

double Lengths::mean() const { return high() + 1 - std::accumulate(cumulative.begin(), cumulative.end(), 0.0); }

int Lengths::quantile(double share) const {
  return low + static_cast<int>(std::upper_bound(cumulative.begin(), cumulative.end() - 1, share) - cumulative.begin());
}

Lengths parse_lengths(std::string_view text, const std::string& flag) {
  const std::size_t colon = text.find(':');
  const bool plain = colon == std::string_view::npos;
  std::vector<double> values;
  for (std::size_t from = plain ? 0 : colon + 1; from <= text.size();) {
    const std::size_t to = std::min(text.find(':', from), text.size());
    values.push_back(parse_number(text.substr(from, to - from)).value_or(0));
    from = to + 1;
  }
  const bool in_range = std::all_of(values.begin(), values.end(),
                                    [](double value) { return value >= 0.01 && value <= max_length_tokens; });
  if (auto lengths = in_range ? named(plain ? "fixed" : text.substr(0, colon), values) : std::nullopt) return *lengths;
  throw InputError(formatted(
      "{} takes a whole number of tokens from 1 to {}, uniform:LOW:HIGH, normal:MEAN:SD[:MAX], lognormal:MEAN:SD[:MAX] "
      "or exponential:MEAN[:MAX], not '{}'.",
      flag, max_length_tokens, printable(text)));
}

}  // namespace tokwatt::workload
