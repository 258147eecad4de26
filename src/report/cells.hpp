#pragma once

#include "analysis/result.hpp"
#include "report/document.hpp"

// Figures as a report's cells. An unknown is a dash, never 0.
namespace tokwatt::report {

/// To three significant digits, never rounding the whole part, with thousands marked.
std::string rounded_text(double value, int digits = 3);

Cell text_cell(std::string text, Tone tone = Tone::plain);
Cell number_cell(std::optional<double> value);
Cell interval_cell(const std::optional<analysis::Interval>& interval);
Cell figure_cell(const std::optional<analysis::Figure>& figure);
/// A coefficient of variation, as a fraction: its limits are given so.
Cell cov_cell(std::optional<double> cov);
/// A fraction as a percentage, for a column whose unit is "%".
Cell percent_cell(std::optional<double> fraction, bool with_sign = false);
/// The same with its sign and its interval.
Cell change_cell(const std::optional<analysis::Interval>& fraction);

/// The estimate at exactly the offered rate where there is one, and otherwise the figure as it happened.
Cell j_per_token_cell(const analysis::LevelResult& level);
Cell latency_cell(const std::optional<analysis::Latency>& latency, analysis::Figure analysis::Latency::* statistic);

/// The offered rate, where each turn is a request; for a closed loop or a trace, the rate achieved.
std::optional<double> request_rate(const analysis::LevelResult& level);

/// "queue_stable" as "queue stable".
std::string spaced(std::string name);

/// Drops the columns in which nothing is known.
DataTable without_empty_columns(DataTable table);

}  // namespace tokwatt::report
