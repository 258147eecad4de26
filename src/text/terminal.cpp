#include "text/terminal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "base/format.hpp"

namespace tokwatt::text::terminal {

std::string table(const std::vector<Row>& rows) {
  constexpr std::size_t gap = 2;
  constexpr std::size_t narrowest_name = 10;
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  const std::size_t figures = std::accumulate(widths.begin() + 1, widths.end(), gap * (widths.size() - 1));
  widths[0] = std::min(widths[0], std::max(narrowest_name, columns - std::min(figures, columns)));
  std::string text;
  for (const Row& row : rows) {
    std::string line =
        formatted("{:<{}}", row[0].size() > widths[0] ? printable(row[0], widths[0] - 3) : row[0], widths[0]);
    for (std::size_t column = 1; column < row.size(); ++column)
      line += formatted("{:>{}}", row[column], widths[column] + gap);
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string wrapped(const std::string& lead, const std::string& text) {
  std::string lines;
  std::string line = lead;
  std::istringstream words(printable(text, 4000));
  for (std::string word; words >> word;) {
    if (line.size() > lead.size() && line.size() + 1 + word.size() > columns) {
      lines += line + "\n";
      line.assign(lead.size(), ' ');
    }
    if (line.size() > lead.size()) line += ' ';
    line += lead.size() + word.size() > columns ? printable(word, columns - lead.size() - 3) : word;
  }
  return lines + line + "\n";
}

std::string fixed(std::optional<double> value, int decimals) {
  return value && std::isfinite(*value) ? formatted("{:.{}f}", *value, decimals) : "-";
}

std::string number(std::optional<double> value, int digits) {
  if (!value || *value == 0 || !std::isfinite(*value)) return fixed(value, 0);
  return fixed(value, std::clamp(digits - 1 - static_cast<int>(std::floor(std::log10(std::abs(*value)))), 0, 8));
}

std::string change(std::optional<double> fraction) { return fraction ? formatted("{:+.1f}%", 100 * *fraction) : "-"; }

std::string change(const std::optional<analysis::Interval>& fraction) {
  if (!fraction) return "-";
  const std::string high = fraction->high < 100 ? formatted("{:+.1f}", 100 * fraction->high) : "any";
  return formatted("{} ({:+.1f} to {})", change(std::optional(fraction->value)), 100 * fraction->low, high);
}

std::string simulated_banner(bool simulated) {
  return simulated ? "SIMULATED: these figures describe no real server or GPU.\n" : "";
}

std::string deviations(const std::vector<analysis::Deviation>& deviations) {
  if (deviations.empty()) return "\nDeviations: none\n";
  std::string text = "\nDeviations\n";
  for (const analysis::Deviation& deviation : deviations) text += wrapped("  - ", deviation.message);
  return text;
}

}  // namespace tokwatt::text::terminal
