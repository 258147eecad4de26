#include "text/prediction_text.hpp"

#include <set>

#include "base/format.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

std::string predicted_table(const analysis::RunResult& result, const calibrate::Prediction& prediction,
                            const std::string& deployment) {
  std::vector<terminal::Row> rows{{"", "TPOT ms", "TTFT ms", "tok/s", "W", "J/token", "of limit", "limited by"}};
  for (std::size_t at = 0; at < prediction.levels.size(); ++at) {
    const std::optional<calibrate::PredictedLevel>& predicted = prediction.levels[at];
    if (!predicted || predicted->deployment != deployment) continue;
    const analysis::LevelResult& level = result.levels[at];
    terminal::Row measured{analysis::level_name(level.level)};
    terminal::Row expected{"  predicted"};
    terminal::Row errors{"  error"};
    for (const report::Pair& pair : report::pairs_of(level, *predicted)) {
      measured.push_back(terminal::number(pair.measured));
      expected.push_back(terminal::number(pair.predicted));
      errors.push_back(terminal::change(pair.error()));
    }
    const std::optional<double> share = report::share_of_limit(level, *predicted);
    measured.push_back(share ? formatted("{:.0f}%", 100 * *share) : "-");
    measured.push_back(predicted->bound.empty() ? "-" : predicted->bound);
    rows.insert(rows.end(), {measured, expected, errors});
    for (terminal::Row& row : rows) row.resize(measured.size());
  }
  return terminal::wrapped("", "Measured, and predicted for " + deployment) + terminal::table(rows);
}

}  // namespace

std::string prediction_text(const analysis::RunResult& result, const calibrate::Prediction& prediction) {
  std::string text;
  std::set<std::string> shown;
  for (const std::optional<calibrate::PredictedLevel>& predicted : prediction.levels) {
    if (predicted && shown.insert(predicted->deployment).second)
      text += predicted_table(result, prediction, predicted->deployment);
  }
  if (!text.empty())
    text += terminal::wrapped("", "The limit is the speed of that batch at the datasheet's rates, with no overhead.");
  for (const std::string& remark : prediction.remarks) text += terminal::wrapped("", remark);
  return text.empty() ? text : "\n" + text;
}

}  // namespace tokwatt::text
