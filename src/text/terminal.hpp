#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/result.hpp"

// Laying out text for a terminal of 100 columns. An unknown is a dash, never 0.
namespace tokwatt::text::terminal {

inline constexpr std::size_t columns = 100;

using Row = std::vector<std::string>;

/// The first column to the left, shortened if the table would be too wide, and the rest to the right.
std::string table(const std::vector<Row>& rows);

/// Lines of whole words; the first after `lead`, and the others under its end.
std::string wrapped(const std::string& lead, const std::string& text);

/// To `digits` significant digits, never rounding the whole part.
std::string number(std::optional<double> value, int digits = 3);
/// With `decimals` after the point.
std::string fixed(std::optional<double> value, int decimals);
/// A fraction as "+2.1%".
std::string change(std::optional<double> fraction);
/// A fraction and its interval as "+2.1% (+1.0 to +3.2)".
std::string change(const std::optional<analysis::Interval>& fraction);

/// A line that says so, if the figures are simulated.
std::string simulated_banner(bool simulated);
std::string deviations(const std::vector<analysis::Deviation>& deviations);

}  // namespace tokwatt::text::terminal
