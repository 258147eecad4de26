#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text_table.hpp"
#include "text/plan_text.hpp"

namespace tokwatt::text {
namespace {

using namespace planner;

std::vector<Stage> stages_in(const std::vector<Point>& points) {
  std::vector<Stage> stages;
  for (const Stage stage : {Stage::before, Stage::modelled, Stage::left_out, Stage::gpu_left_out}) {
    if (std::ranges::any_of(points, [&](const Point& point) { return point.at(stage).has_value(); }))
      stages.push_back(stage);
  }
  return stages;
}

TextRow with_headings(TextRow row, const std::vector<Stage>& stages) {
  const std::array headings{"before", stages.front() == Stage::before ? "after" : "error", "left out", "GPU left out"};
  for (const Stage stage : stages) row.emplace_back(headings.at(static_cast<std::size_t>(stage)));
  return row;
}

/// Each measurement's name heads its figures, and so does its source where there are several.
std::string points_text(const std::vector<Point>& points, const std::vector<Stage>& stages) {
  const bool one_source =
      std::ranges::all_of(points, [&](const Point& point) { return point.source == points.front().source; });
  std::vector<TextRow> rows{with_headings({"", "", "measured", "modelled"}, stages)};
  std::string previous;
  for (const Point& point : points) {
    const std::string name = printable(one_source ? point.name : point.source + ": " + point.name, 160);
    rows.push_back({name == previous ? "" : name, std::string(name_of(point.quantity)) + (point.fitted ? "" : " *"),
                    figure_text(point.measured), figure_text(point.at(Stage::modelled))});
    previous = name;
    for (const Stage stage : stages)
      rows.back().push_back(point.at(stage) ? formatted("{:+.1f}%", 100 * *point.error(stage)) : "-");
  }
  const bool all_fitted = std::ranges::all_of(points, &Point::fitted);
  return text_table(rows, "llrrrrrr") + (all_fitted ? "" : "  * shown, but not in the fit\n");
}

std::string errors_table(const std::vector<Point>& points, const std::vector<Stage>& stages) {
  std::vector<TextRow> rows{with_headings({"", "points"}, stages)};
  for (const Quantity quantity : all_quantities) {
    const auto count = std::ranges::count(points, quantity, &Point::quantity);
    if (count == 0) continue;
    rows.push_back({std::string(name_of(quantity)), formatted("{}", count)});
    for (const Stage stage : stages) {
      const std::optional<Errors> errors = accuracy_of(points, stage)[quantity];
      rows.back().push_back(errors ? formatted("{:.1f} / {:.1f}", 100 * errors->median, 100 * errors->p90) : "-");
    }
  }
  return text_table(rows, "lrrrrr");
}

std::string summary_text(const Calibration& calibration, const std::vector<Stage>& stages, bool every_point) {
  std::string tables = errors_table(calibration.points, stages);
  for (const auto& [software, points] : calibration.software_points)
    tables +=
        formatted("{}\n{}{}", software, every_point ? points_text(points, stages) : "", errors_table(points, stages));
  const bool left_out = std::ranges::find(stages, Stage::left_out) != stages.end();
  return "Absolute error in percent: median / 90th percentile\n" + tables +
         (left_out ? "  Left out: predicted by a fit that saw neither the point nor its near-copies.\n" : "");
}

/// Those that do something: a constant at its neutral value is left out.
std::string constants_table(const Calibration& calibration) {
  std::vector<TextRow> rows;
  for (const ConstantInfo& info : constant_infos()) {
    const bool fitted = std::ranges::find(calibration.fitted, info.name) != calibration.fitted.end();
    const double value = info.in(calibration.constants.values);
    if (!fitted && value == info.in(Constants{})) continue;
    rows.push_back({info.name + (fitted || calibration.fitted.empty() ? "" : " (held)"), formatted("{:.4g}", value),
                    std::string(info.description)});
  }
  return text_table(rows, "lrl");
}

std::string changes_table(const Constants& before, const Constants& after) {
  constexpr double notable_change = 0.05;
  std::vector<TextRow> rows{{"moved by over 5%", "from", "to"}};
  for (const ConstantInfo& info : constant_infos()) {
    if (std::abs(info.in(after)-info.in(before)) <= notable_change * info.in(before)) continue;
    rows.push_back(
        {info.name, figure_text(info.in(before)), figure_text(info.in(after)), std::string(info.description)});
  }
  return rows.size() > 1 ? text_table(rows, "lrrl") : "  No constant moved by over 5%.\n";
}

}  // namespace

std::string calibration_text(const Calibration& calibration, bool every_point) {
  constexpr std::size_t most_listed = 120;
  const std::vector<Point>& points = calibration.points;
  const std::vector<Stage> stages = stages_in(points);
  const ConstantSet& set = calibration.constants;
  return formatted("The {} constants{}, for {}\n{}\n{}\n{}", printable(set.name), set.simulated ? " (SIMULATED)" : "",
                   printable(set.engine),
                   calibration.before ? changes_table(*calibration.before, set.values) : constants_table(calibration),
                   every_point || points.size() <= most_listed
                       ? points_text(points, stages)
                       : formatted("--all lists the {} points.\n", points.size()),
                   summary_text(calibration, stages, every_point));
}

}  // namespace tokwatt::text
