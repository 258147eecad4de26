#include "report/cells.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/caveats.hpp"
#include "base/format.hpp"

namespace tokwatt::report {
namespace {

constexpr std::string_view unknown = "–";

/// Negative where the last of those digits is tens or more.
int decimals_for(double value, int digits) {
  return value == 0 ? 0 : std::min(digits - 1 - static_cast<int>(std::floor(std::log10(std::abs(value)))), 9);
}

std::string fixed_text(double value, int decimals) {
  if (const double step = std::pow(10, -decimals); step > 1) value = std::round(value / step) * step;
  std::string text = formatted("{:.{}f}", std::abs(value), std::max(decimals, 0));
  for (std::size_t end = std::min(text.find('.'), text.size()); end > 3; end -= 3) text.insert(end - 3, ",");
  return value < 0 ? "−" + text : text;
}

}  // namespace

void Series::add(std::optional<double> at, const Cell& cell) {
  if (!at || !cell.value) return;
  x.push_back(*at);
  y.push_back(cell.value);
  low.push_back(cell.low);
  high.push_back(cell.high);
}

std::string rounded_text(double value, int digits) {
  return fixed_text(value, value == std::floor(value) ? 0 : std::max(decimals_for(value, digits), 0));
}

Cell text_cell(std::string text, Tone tone) { return {.text = std::move(text), .tone = tone}; }

Cell number_cell(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return text_cell(std::string(unknown));
  return {.text = rounded_text(*value), .value = value};
}

Cell interval_cell(const std::optional<analysis::Interval>& interval) {
  if (!interval) return number_cell(std::nullopt);
  // Both ends fell into one bin of a histogram, which is no claim of certainty.
  if (interval->low == interval->high) return number_cell(interval->value);
  const auto ends = [&](int digits) {
    return std::pair(rounded_text(interval->low, digits), rounded_text(interval->high, digits));
  };
  // A narrow interval takes more digits, or its ends would read alike.
  int digits = 3;
  while (digits < 5 && ends(digits).first == ends(digits).second) ++digits;
  const int decimals = std::min(std::max(decimals_for(interval->value, digits), 0),
                                decimals_for(interval->value, analysis::supported_digits(*interval, 9)));
  return {.text = fixed_text(interval->value, decimals),
          .value = interval->value,
          .low = interval->low,
          .high = interval->high,
          .detail = fixed_text(interval->low, decimals) + " to " + fixed_text(interval->high, decimals)};
}

Cell figure_cell(const std::optional<analysis::Figure>& figure) {
  if (!figure) return number_cell(std::nullopt);
  if (!figure->interval) return number_cell(figure->value);
  return interval_cell({{figure->value, figure->interval->low, figure->interval->high}});
}

Cell cov_cell(std::optional<double> cov) {
  Cell cell = number_cell(cov);
  if (cell.value) cell.text = formatted("{:.3f}", *cell.value);
  return cell;
}

Cell percent_cell(std::optional<double> fraction, bool with_sign) {
  if (!fraction || !std::isfinite(*fraction)) return number_cell(std::nullopt);
  const double percent = 100 * *fraction;
  const char* sign = percent <= -0.05 ? "−" : with_sign && percent >= 0.05 ? "+" : "";
  return {.text = formatted("{}{:.1f}", sign, std::abs(percent)), .value = percent};
}

Cell change_cell(const std::optional<analysis::Interval>& fraction) {
  if (!fraction) return number_cell(std::nullopt);
  const Cell low = percent_cell(fraction->low, true);
  const Cell high = percent_cell(fraction->high, true);
  Cell change = percent_cell(fraction->value, true);
  change.low = low.value;
  change.high = high.value;
  change.detail = low.text + " to " + high.text;
  return change;
}

Cell j_per_token_cell(const analysis::LevelResult& level) {
  return figure_cell(level.energy ? level.energy->published() : std::nullopt);
}

Cell latency_cell(const std::optional<analysis::Latency>& latency, analysis::Figure analysis::Latency::* statistic) {
  return latency ? figure_cell((*latency).*statistic) : number_cell(std::nullopt);
}

std::optional<double> request_rate(const analysis::LevelResult& level) {
  return level.level.traffic.rate ? level.level.traffic.requests_per_s() : level.service.requests_per_s;
}

std::string spaced(std::string name) {
  std::replace(name.begin(), name.end(), '_', ' ');
  return name;
}

DataTable without_empty_columns(DataTable table) {
  for (auto column = std::ssize(table.columns); column-- > 0;) {
    const auto known = [&](const std::vector<Cell>& row) {
      return !row[column].text.empty() && row[column].text != unknown;
    };
    if (std::any_of(table.rows.begin(), table.rows.end(), known)) continue;
    table.columns.erase(table.columns.begin() + column);
    for (std::vector<Cell>& row : table.rows) row.erase(row.begin() + column);
  }
  return table;
}

}  // namespace tokwatt::report
