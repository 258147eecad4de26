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
constexpr double longest_duration_s = 86400;
constexpr double steps_in_a_duration = 2000;
constexpr const char* shapes =
    "uniform:LOW:HIGH, normal:MEAN:SD[:MAX], lognormal:MEAN:SD[:MAX] or exponential:MEAN[:MAX]";

/// "normal:200:50" as its name and its numbers. What is no number is negative.
struct Shape {
  std::string_view name;
  std::vector<double> values;

  [[nodiscard]] bool within(double most) const {
    return std::all_of(values.begin(), values.end(), [most](double value) { return value >= 0 && value <= most; });
  }
};

Shape shape_in(std::string_view text) {
  const std::size_t colon = text.find(':');
  const bool plain = colon == std::string_view::npos;
  Shape shape{.name = plain ? "fixed" : text.substr(0, colon)};
  for (std::size_t from = plain ? 0 : colon + 1; from <= text.size();) {
    const std::size_t to = std::min(text.find(':', from), text.size());
    shape.values.push_back(parse_number(text.substr(from, to - from)).value_or(-1));
    from = to + 1;
  }
  return shape;
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// The distribution rounded to whole numbers, given that it lies from 1 to `high`.
Lengths tabulated(double high, const std::function<double(double)>& cdf) {
  const int last = static_cast<int>(high);
  Lengths lengths{.low = 1, .cumulative = std::vector<double>(last)};
  const double below = cdf(0.5);
  const double kept = cdf(last + 0.5) - below;
  for (int tokens = 1; tokens <= last; ++tokens) lengths.cumulative[tokens - 1] = (cdf(tokens + 0.5) - below) / kept;
  return lengths;
}

std::optional<Lengths> lengths_of(const Shape& shape, const Counted& counted) {
  const auto& [name, values] = shape;
  const auto whole = [&](double value) { return value >= counted.least && value == std::floor(value); };
  if (name == "fixed" && values.size() == 1 && whole(values[0])) return Lengths::fixed(static_cast<int>(values[0]));
  if (name == "uniform" && values.size() == 2 && whole(values[0]) && whole(values[1]) && values[0] <= values[1]) {
    return Lengths::uniform(static_cast<int>(values[0]), static_cast<int>(values[1]));
  }
  const std::size_t parameters = name == "exponential" ? 1 : 2;
  if (values.size() != parameters && values.size() != parameters + 1) return std::nullopt;
  const double mean = values.front();
  const double deviation = values[parameters - 1];
  const double high = std::min<double>(
      counted.most, values.size() > parameters ? values.back() : std::ceil(mean + default_max_deviations * deviation));
  if (mean < 1 || high < mean || deviation < 0.01) return std::nullopt;
  if (name == "exponential") return tabulated(high, [&](double x) { return -std::expm1(-x / mean); });
  if (name == "normal") return tabulated(high, [&](double x) { return normal_cdf((x - mean) / deviation); });
  if (name != "lognormal") return std::nullopt;
  const double sigma = std::sqrt(std::log1p(deviation * deviation / (mean * mean)));
  return tabulated(high, [&](double x) { return normal_cdf(std::log(x / mean) / sigma + sigma / 2); });
}

std::optional<Durations> durations_of(Shape shape) {
  if (shape.name == "fixed" && shape.values.size() == 1) return Durations::fixed(shape.values[0]);
  const double scale_s = shape.name == "uniform" ? shape.values.back() : shape.values.front();
  if (scale_s == 0) return shape.name == "uniform" && shape.within(0) ? std::optional(Durations()) : std::nullopt;
  const double step_s = scale_s / steps_in_a_duration;
  for (double& value : shape.values) value = shape.name == "uniform" ? std::round(value / step_s) : value / step_s;
  std::optional<Lengths> steps = lengths_of(shape, counted_optional_tokens);
  return steps ? std::optional(Durations{std::move(*steps), step_s}) : std::nullopt;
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

double Lengths::share_above(int length) const {
  if (length < low) return 1;
  return length >= high() ? 0 : 1 - cumulative[length - low];
}

Lengths parse_lengths(std::string_view text, const std::string& flag, const Counted& counted) {
  const Shape shape = shape_in(text);
  if (auto lengths = shape.within(counted.most) ? lengths_of(shape, counted) : std::nullopt) return *lengths;
  throw InputError(formatted("{} takes a whole number of {} from {} to {}, {}, not '{}'.", flag, counted.unit,
                             counted.least, counted.most, shapes, printable(text)));
}

Durations parse_durations(std::string_view text, const std::string& flag) {
  const Shape shape = shape_in(text);
  if (auto durations = shape.within(longest_duration_s) ? durations_of(shape) : std::nullopt) return *durations;
  throw InputError(
      formatted("{} takes seconds from 0 to {:g}, {}, not '{}'.", flag, longest_duration_s, shapes, printable(text)));
}

}  // namespace tokwatt::workload
